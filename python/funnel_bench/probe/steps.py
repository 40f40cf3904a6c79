"""Marks a loop's progress. With no loader, these marks are its steps."""

from __future__ import annotations

import os

from . import batches, growth, loops
from .recorder import RECORDER, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Once one of these has been seen, those before it are no longer marked.
KINDS = ("model", "optimizer", "marked")
# If something else is called this often in between, the leader has stopped.
MOST_CALLS_WITHOUT_LEADER = 16


class Rhythm:
    """Of several models or optimisers that take turns, the first one's calls are the steps."""

    def __init__(self) -> None:
        self.leader = 0
        self.others: dict[int, int] = {}

    def is_beat(self, caller: Any) -> bool:
        calls = self.others[id(caller)] = self.others.get(id(caller), 0) + 1
        if (
            self.leader in (0, id(caller))
            or max(calls, len(self.others) // 64) >= MOST_CALLS_WITHOUT_LEADER
        ):
            self.leader, self.others = id(caller), {}
            return True
        return False


class Marks:
    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.kind = KINDS[0]
        self.rhythms = {kind: Rhythm() for kind in KINDS}
        self.keys: dict[str, str] = {}
        self.updates = 0

    def is_beat(self, kind: str, caller: Any) -> bool:
        return RECORDER.is_on and not batches.is_in_loader() and self.rhythms[kind].is_beat(caller)

    def add(self, framework: str, kind: str, items: int) -> None:
        if KINDS.index(kind) < KINDS.index(self.kind):
            return
        self.kind = kind
        self.updates += kind != "model"
        if kind not in self.keys:
            self.keys[kind] = RECORDER.safely(framework, loops.announce, framework, kind) or ""
        time = now()
        RECORDER.add(kind, self.keys[kind], time, time, items)
        RECORDER.send_if_due(time)
        if RECORDER.conductor:
            RECORDER.conductor.note_mark(self.keys[kind])
        if RECORDER.on_batch:
            RECORDER.on_batch(self.keys[kind], None)


MARKS = Marks()


def mark_call(framework: str, function: Any, arguments: Any) -> None:
    """Call it as the job calls its outermost model or compiled function."""
    if MARKS.is_beat("model", function):
        RECORDER.safely(framework, growth.note_size, "arguments", batches.total_bytes, arguments)
        MARKS.add(framework, "model", batches.first_length(arguments))


def mark_update(framework: str, optimizer: Any, items: int) -> bool:
    """Call it when an optimiser has stepped. False if that was not the one that counts."""
    is_beat = MARKS.is_beat("optimizer", optimizer)
    if is_beat:
        MARKS.add(framework, "optimizer", items)
    return is_beat


def mark_by_hand(items: int) -> None:
    if MARKS.is_beat("marked", MARKS):
        MARKS.add("python", "marked", int(items))
