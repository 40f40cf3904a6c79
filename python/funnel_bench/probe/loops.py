"""Tells funnel of a loop: where it is, and what runs it."""

from __future__ import annotations

import os
import sys
from binascii import crc32

from . import stacks
from .recorder import RECORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# By a package's name, what its users call it. A loop is named after the outermost one that runs it.
TRAINERS: dict[str, str] = {}
# Trainers that open one loop's loader in one place for the first epoch, and in another afterwards.
OPEN_ANYWHERE: set[str] = set()
# By a package's name: how its users set an argument of the DataLoaders that it makes.
OPTIONS: dict[str, Callable[[str, object], str]] = {}
# By a loop's key.
DESCRIPTIONS: dict[str, dict[str, Any]] = {}


def own_rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else 0


def process_kind() -> str:
    processes = sys.modules.get("multiprocessing.process")
    return "child" if processes and processes.parent_process() else "main"


def announce(framework: str, steps_from: str, **facts: Any) -> str:
    """Gives the loop's key. Loaders that are made anew for each epoch get the same one."""
    frames = list(stacks.callers())
    for frame in frames:
        framework = TRAINERS.get(stacks.module_of(frame).partition(".")[0], framework)
    own = next(filter(stacks.is_users, frames), None)
    description = {
        "framework": framework,
        "steps_from": steps_from,
        "rank": own_rank(),
        "process": process_kind(),
        "line": stacks.line_of(own) if own else "",
        **facts,
    }
    # A library may train and evaluate behind one line of the user's.
    within = frames[: frames.index(own)] if own else frames
    places = [stacks.line_of(frame) for frame in within if framework not in OPEN_ANYWHERE]
    key = f"{crc32(ascii((description, places)).encode()):x}"
    RECORDER.note("loops", {key: description})
    if RECORDER.conductor:
        DESCRIPTIONS[key] = description
    return key
