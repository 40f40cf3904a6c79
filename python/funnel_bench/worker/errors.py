"""How a failure is put to Funnel."""

from __future__ import annotations

import importlib.util
import sys
import traceback
from pathlib import Path

# Messages have to fit in one packet.
LONGEST = 6000


class BadInput(Exception):
    """The config is at fault, and no point could run."""


class BadValue(Exception):
    """The user's code gave something that Funnel cannot pass on."""


def require_pytorch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise BadInput(
            f"{sys.executable} has no PyTorch. Activate your environment, or give --python."
        )


def users_traceback(error: BaseException) -> str:
    """Without the frames that only lead to the user's code."""
    own = str(Path(__file__).parent)
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    hidden = (f'  File "{own}', '  File "<frozen importlib')
    text = "".join(line for line in lines if not line.startswith(hidden)).rstrip()
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]}\n[...]\n{text[-LONGEST // 2 :]}"
    if isinstance(error, ModuleNotFoundError):
        text += f"\nThat was in {sys.executable}. Activate your environment, or give --python."
    return text


def is_out_of_memory(error: BaseException) -> bool:
    """Frameworks have types of their own for it, or only words."""
    signs = ("out of memory", "can't allocate memory", "resource_exhausted")
    return (
        isinstance(error, MemoryError)
        or type(error).__name__ in ("OutOfMemoryError", "ResourceExhaustedError")
        or (isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs))
    )


def reply_for(error: BaseException) -> dict[str, str]:
    if isinstance(error, (BadInput, BadValue)):
        status, text = "bad_input" if isinstance(error, BadInput) else "failed", str(error)
    else:
        status = "out_of_memory" if is_out_of_memory(error) else "failed"
        text = f"raised {type(error).__name__}\n{users_traceback(error)}"
    return {"error": text[: 2 * LONGEST], "status": status}
