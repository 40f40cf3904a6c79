"""What the frames above a call say about it."""

from __future__ import annotations

import dis
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types import CodeType

LIBRARIES = {"PIL", "torchvision", "timm", "fastai"}
TRANSFORM_METHODS = {"forward", "__call__", "transform", "encodes"}


@lru_cache(maxsize=256)
def describe(kind: type) -> tuple[str, bool]:
    own, *bases = (str(each.__module__).partition(".")[0] in LIBRARIES for each in kind.__mro__)
    return f"decode and {kind.__name__}", any(bases) and not own


def transform_above(frame: Any, method: str) -> tuple[str, bool]:
    """A name for what calls Pillow's method, and whether that is a subclass of a transform."""
    while frame:
        code = frame.f_code
        if code.co_name in TRANSFORM_METHODS and code.co_argcount:
            kind: Any = type(frame.f_locals.get(code.co_varnames[0]))
            return describe(kind)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in LIBRARIES:
            break
        frame = frame.f_back
    return f"decode and Image.{method}", False


@lru_cache(maxsize=1024)
def is_bare_load(code: CodeType, offset: int) -> bool:
    """Whether the call there is the statement `image.load()`, whose result nobody gets."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "PRECALL"]
    call = sum(step.offset <= offset for step in steps) - 1
    return (
        0 < call < len(steps) - 1
        and steps[call - 1].argval == "load"
        and steps[call].opname.startswith("CALL")
        and steps[call + 1].opname == "POP_TOP"
    )


def only_wants_it_read(frame: Any) -> bool:
    """Of a frame that calls load(). Pillow's own go on to use the pixels, but for one."""
    is_pillows = str(frame.f_globals.get("__name__")).startswith("PIL.")
    if is_pillows and frame.f_code.co_name != "exif_transpose":
        return False
    return is_bare_load(frame.f_code, frame.f_lasti)
