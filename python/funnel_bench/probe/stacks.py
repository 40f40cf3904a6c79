"""Reduces a stack to the user's own frames, and the library beneath them."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    # Function, file and line.
    Frame = tuple[str, str, int]
    # The frames, innermost first; the library's module; and the thread's state, as in proc(5).
    Stack = tuple[tuple[Frame, ...], str, str]

MOST_FRAMES = 12
OWN_PACKAGES = ("funnel_probe", "funnel_worker", "funnel_transform", "funnel_bench.")
# The standard library, and the launchers that pip installs.
NOT_THE_USERS = (os.__file__.rpartition("/")[0] + "/", sys.prefix + "/bin/")
# Better names for some files, such as a notebook's cells.
FILE_NAMES: dict[str, str] = {}


def is_users(file: str, module: str) -> bool:
    if not file.endswith(".py"):
        return module == "__main__"
    return not (
        file.startswith(NOT_THE_USERS) or "/site-packages/" in file or "/dist-packages/" in file
    )


def describe(frame: FrameType) -> Frame:
    # A file's name need not be UTF-8, but JSON must be.
    file = frame.f_code.co_filename.encode(errors="replace").decode()
    return frame.f_code.co_name, FILE_NAMES.get(file, file), frame.f_lineno or 0


def stack_of(frame: FrameType | None, state: str) -> Stack | None:
    """None for a stack that is importing, or has nothing to name."""
    own: list[Frame] = []
    inside = ""
    # For a dataset that is all a library's: the innermost frame of the package that it is from.
    package, library_frame = "", None
    while frame is not None:
        name, module = frame.f_code.co_name, str(frame.f_globals.get("__name__"))
        if module.endswith(("importlib._bootstrap", "_frozen_importlib")):
            return None
        # Beyond this, a forked process has its parent's frames.
        if module == "multiprocessing.process" and name == "_bootstrap":
            break
        if module.startswith(OWN_PACKAGES):
            if name == "fetch" and not own and library_frame:
                own.append(describe(library_frame))
        elif is_users(frame.f_code.co_filename, module):
            # A comprehension is a part of the function around it.
            if len(own) < MOST_FRAMES and not name.endswith(("comp>", "genexpr>")):
                own.append(describe(frame))
        elif not own:
            inside = inside or module
            if module.startswith("torch.utils.data._utils.collate"):
                library_frame = None
            elif module.partition(".")[0] != package and not module.startswith("torch.utils.data"):
                package, library_frame = module.partition(".")[0], frame
        frame = frame.f_back
    return (tuple(own), inside, state) if own else None


def calling_line() -> str:
    """Where the user's code is now, as FILE:LINE."""
    stack = stack_of(sys._getframe(), "")
    return "{1}:{2}".format(*stack[0][0]) if stack else ""
