"""Stands in for the loop while that is held: it takes batches, and spends a step's time on each."""

from __future__ import annotations

import hashlib
import threading
import time
from typing import TYPE_CHECKING, Any

from ..batches import ENDINGS
from ..recorder import RECORDER, now
from .control import CONTROL

if TYPE_CHECKING:
    from ..fixes.proposal import Settings
    from .run import Run

ENDED = object()
BLOCK = bytes(32768)


def compute(seconds: float) -> None:
    """Without the GIL, as a model does."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        hashlib.sha512(BLOCK)


def step(seconds: float, cpu: float) -> None:
    count = max(round(cpu / max(seconds, 1e-9)), 1)
    each = min(cpu / count, seconds)
    helpers = [threading.Thread(target=compute, args=[each]) for _ in range(count - 1)]
    end = time.monotonic() + seconds
    for helper in helpers:
        helper.start()
    compute(each)
    for helper in helpers:
        helper.join()
    # A step that computes is as much longer as it waited for a core. One that sleeps is not.
    time.sleep(max(seconds - each if cpu else end - time.monotonic(), 0))
    RECORDER.add("model", "", now(), now())


class Batches:
    """A pass of its own over the loop's data, epoch after epoch.

    Where the loader cannot be made again, these are the loop's own, and end with its epoch.
    """

    def __init__(self, run: Run, settings: Settings) -> None:
        assert run.epoch and run.pull
        self.epoch, self.own = run.epoch, run.pull
        self.feed = run.source.feed_beside_loop()
        if self.feed:
            self.feed.wanted = settings
        self.place = 0

    def __enter__(self) -> Batches:
        return self

    def __exit__(self, *_: object) -> None:
        if self.feed:
            self.feed.close()

    def pull(self) -> Any:
        CONTROL.note_progress()
        batch = self.epoch.timed("batch", self.feed.next) if self.feed else self.own()
        self.place += 1
        return batch

    def take(self) -> Any:
        try:
            return self.pull()
        except Exception as error:
            if type(error).__name__ not in ENDINGS:
                raise
        if not self.feed:
            return ENDED
        self.place = 0
        self.epoch.open(int)
        return self.pull()
