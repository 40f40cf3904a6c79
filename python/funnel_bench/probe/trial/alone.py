"""The loader alone fills a buffer with real batches. The step alone then takes them in order."""

from __future__ import annotations

import os
import resource
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import contents, gpu
from ..usage import Reading, Usage

if TYPE_CHECKING:
    from collections.abc import Callable

    from .sources.base import Source

MOST_BATCHES = 5000
MOST_PINNED_BATCHES = 64


class Room:
    """The buffer may take half of whatever is free. A tensor from a worker holds a descriptor."""

    def __init__(self, most_bytes: float) -> None:
        self.most_bytes = most_bytes
        self.has_gpu = bool(gpu.name())
        self.first = self.free()
        self.next_look = 0.0

    def free(self) -> list[float]:
        shared = os.statvfs("/dev/shm")
        resident = int(Path("/proc/self/statm").read_bytes().split()[1]) * resource.getpagesize()
        return [
            resource.getrlimit(resource.RLIMIT_NOFILE)[0] - len(os.listdir("/proc/self/fd")),  # noqa: PTH208
            shared.f_bavail * shared.f_frsize,
            min(gpu.free_bytes(), 1e18) if self.has_gpu else 0,
            -resident,
        ]

    def is_left(self) -> bool:
        if time.monotonic() < self.next_look:
            return True
        taken = [before - after for before, after in zip(self.first, self.free())]
        self.next_look = time.monotonic() + 0.005
        within_half = all(some <= whole / 2 for some, whole in zip(taken[:3], self.first))
        return within_half and taken[1] + taken[3] < self.most_bytes


def reserve_pinned_memory(batch: Any, batches: int, most_bytes: float) -> int:
    """Fills PyTorch's cache of it, and gives the number of batches that fit.

    A running loop uses the same few blocks again. Batches that are held would each need a new one,
    which is so slow to get that it would be timed in place of the loader.
    """
    with suppress(Exception):
        torch = sys.modules["torch"]
        if sizes := [tensor.nbytes for tensor in contents.tensors_in(batch) if tensor.is_pinned()]:
            # The cache rounds a block up to a power of two.
            batches = max(min(batches, int(most_bytes / 4 / max(sum(sizes), 1))), 1)
            blocks = [torch.empty(n, dtype=torch.uint8, pin_memory=True) for n in sizes * batches]
            del blocks
            return batches
    return MOST_BATCHES


class Buffer:
    """The loop's next batches, and then whatever its loader raised in place of one."""

    def __init__(self) -> None:
        self.batches: deque[Any] = deque()
        self.error: Exception | None = None

    def __bool__(self) -> bool:
        return bool(self.batches or self.error)

    def take(self) -> Any:
        if self.batches:
            return self.batches.popleft()
        error, self.error = self.error, None
        assert error
        raise error


class LoaderAlone:
    def __init__(self, source: Source, buffer: Buffer, at_once: int) -> None:
        """The loop takes `at_once` batches, and then works on them all."""
        self.source, self.buffer = source, buffer
        self.burst = max(source.workers or 0, 1)
        self.least = max(2 * self.burst, 4, at_once + 2)
        self.usage = Usage(with_children=source.workers != 0)
        # By the number of batches so far.
        self.readings: dict[int, Reading] = {}
        self.first = source.ahead

    def timing(self) -> dict[str, float] | None:
        if self.source.workers is None:
            # How far it works ahead is unknown.
            self.first = max(self.first, len(self.buffer.batches) // 3)
        last = next(reversed(self.readings), 0)
        if last <= self.first:
            return None
        return self.readings[last].since(self.readings[self.first], last - self.first)

    def read(self) -> Reading:
        if self.source.workers != 0:
            return self.usage.read()
        return Reading(time.monotonic(), time.process_time(), 0)

    def keep(self, batch: Any) -> bool:
        """Without workers, a loader may write its next batch into the same memory."""
        try:
            self.buffer.batches.append(batch if self.source.workers else contents.copied(batch))
        except Exception:
            self.buffer.batches.append(batch)
            return False
        return True

    def fill(self, pull: Callable[[], Any], seconds: float, most: int, most_bytes: float) -> None:
        batches, room = self.buffer.batches, Room(most_bytes)
        needed = self.source.ahead + 3 * self.least
        most, can_go_on = min(max(most, needed), MOST_BATCHES), True
        gpu.finish_work()
        self.readings[0] = self.read()
        while can_go_on and len(batches) < most and room.is_left():
            asked = self.read() if self.source.workers == 0 else None
            try:
                batch = pull()
            except Exception as error:
                self.buffer.error = error
                break
            count = len(batches) + 1
            if asked:
                # Where the loop's own thread loads, only the fetches are on the clock.
                clocks = zip(self.readings[count - 1], asked, self.read())
                self.readings[count] = Reading(
                    *(so_far + end - start for so_far, start, end in clocks)
                )
            elif count >= self.source.ahead and (count - self.source.ahead) % self.burst == 0:
                self.readings[count] = self.read()
            if count == 1 and self.source.pinned:
                wanted = min(most, max(needed, MOST_PINNED_BATCHES))
                most = min(most, reserve_pinned_memory(batch, wanted, most_bytes))
            can_go_on = self.keep(batch)
            timing = self.timing()
            if timing and timing["seconds"] >= seconds and timing["batches"] >= self.least:
                break
        self.await_rest()

    def await_rest(self) -> None:
        """The workers fill their queues again, and must be at rest for the step."""
        if (timing := self.timing()) and self.source.workers != 0 and not self.buffer.error:
            each = timing["seconds"] / timing["batches"]
            time.sleep(
                min(self.source.ahead * each, 10) if self.source.workers else min(8 * each, 1)
            )


class StepAlone:
    def __init__(self, at_once: int) -> None:
        self.at_once, self.handed = at_once, 0
        self.usage = Usage(with_children=False)
        self.timing: dict[str, float] | None = None

    def note_request(self, requests_left: int) -> None:
        """The clock starts after one step, which also waits for other ranks and wakes the GPU."""
        if self.handed == 1:
            gpu.finish_work()
            self.start = self.usage.read()
        elif (
            self.handed > 1
            and (self.handed - 1) % self.at_once == 0
            and requests_left < self.at_once
        ):
            gpu.finish_work()
            self.timing = self.usage.read().since(self.start, self.handed - 1)
        self.handed += 1
