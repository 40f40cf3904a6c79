"""Where the job is, by the frames of the calling thread."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

OWN_PACKAGES = ("funnel_probe", "funnel_worker", "funnel_transform", "funnel_bench.")
# The standard library, and the launchers that pip installs.
NOT_THE_USERS = (os.__file__.rpartition("/")[0] + "/", sys.prefix + "/bin/")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def line_of(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def is_users_file(file: str) -> bool:
    return not (
        file.startswith(NOT_THE_USERS) or "/site-packages/" in file or "/dist-packages/" in file
    )


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return is_users_file(file) and (file.endswith(".py") or module_of(frame) == "__main__")


def callers() -> Iterator[FrameType]:
    """The innermost first, without the probe's own."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = module_of(frame)
        # Beyond this, a forked process has its parent's frames.
        if module == "multiprocessing.process" and frame.f_code.co_name == "_bootstrap":
            return
        if not module.startswith(OWN_PACKAGES):
            yield frame
        frame = frame.f_back


def users_lines() -> list[str]:
    """Each as FILE:LINE, the innermost first."""
    return [line_of(frame) for frame in callers() if is_users(frame)]


def calling_library() -> str:
    """The innermost module, unless that is the user's."""
    frame = next(callers(), None)
    return "" if frame is None or is_users(frame) else module_of(frame)
