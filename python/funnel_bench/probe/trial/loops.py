"""Tells the training loop from the script's other loops."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from .. import loops
from ..recorder import thread_id
from ..stacks import users_lines

# Fewer batches than this are a look at the data.
LEAST_STEPS = 3
# With more marks than this and no batch, the loader is not what feeds the loop.
MOST_MARKS_FOR_A_BATCH, MOST_MARKS_AFTER_A_LOOK = 64, 8


class Loop(NamedTuple):
    key: str
    # The FILE:LINE of each of the user's calls that lead to it.
    lines: list[str]
    has_loader: bool
    gradients: bool
    is_on_main_thread: bool

    @classmethod
    def here(cls, key: str) -> Loop:
        facts = loops.DESCRIPTIONS.get(key, {})
        kind = facts.get("steps_from")
        gradients = facts.get("gradients", kind != "model")
        lines = [facts.get("line", ""), *users_lines()]
        return cls(key, lines, kind == "loader", gradients, thread_id() == os.getpid())


class LoopChoice:
    """A loop with gradients beats one without. Among equals, one that has ended gives way."""

    def __init__(self, wanted_line: str) -> None:
        self.wanted_line = wanted_line
        self.known: dict[tuple[str, int], Loop] = {}
        self.loop: Loop | None = None
        self.steps = self.marks = 0
        self.first = self.last = 0.0
        self.interrupted = self.is_final = False
        self.former: list[Loop] = []

    def may_be(self, loop: Loop) -> bool:
        wanted = "/" + self.wanted_line.lstrip("/")
        return not self.wanted_line or any(f"/{line}".endswith(wanted) for line in loop.lines)

    def gives_way(self, old: Loop, new: Loop) -> bool:
        if old.is_on_main_thread != new.is_on_main_thread:
            return new.is_on_main_thread or self.has_ended()
        if old.has_loader and not new.has_loader:
            is_look = self.steps < LEAST_STEPS or (new.gradients and not old.gradients)
            return self.marks > (MOST_MARKS_AFTER_A_LOOK if is_look else MOST_MARKS_FOR_A_BATCH)
        # A loop that has come back after another is the job's own.
        is_settled = old in self.former
        if old.gradients != new.gradients:
            is_look = self.steps < LEAST_STEPS and not is_settled
            return new.gradients or (is_look and old.has_loader and new.has_loader)
        return new.has_loader > old.has_loader or (not is_settled and self.has_ended())

    def has_ended(self) -> bool:
        return time.monotonic() - self.last > self.last - self.first

    def follows(self, key: str) -> bool:
        """Call it at each batch or mark. True if that is the training loop's."""
        place = key, thread_id()
        loop = self.known.get(place) or self.known.setdefault(place, Loop.here(key))
        old = self.loop
        if loop is old:
            if self.interrupted and loop not in self.former:
                self.former.append(loop)
        elif self.is_final or not self.may_be(loop) or (old and not self.gives_way(old, loop)):
            self.marks += not loop.has_loader
            self.interrupted |= loop.has_loader
            return False
        else:
            self.former += [old] if old and old not in self.former else []
            self.loop, self.steps, self.first = loop, 0, time.monotonic()
        self.interrupted, self.marks = False, 0
        self.steps += 1
        self.last = time.monotonic()
        return True
