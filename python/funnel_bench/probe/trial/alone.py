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

if TYPE_CHECKING:
    from collections.abc import Callable

MOST_BATCHES = 5000


def gpu() -> Any:
    """torch.cuda, if the job uses it."""
    cuda = sys.modules["torch"].cuda
    return cuda if cuda.is_initialized() else None


def finish_gpu_work() -> None:
    if cuda := gpu():
        cuda.synchronize()


def copied(batch: Any) -> Any:
    """Without workers, a dataset may write its next batch into the same memory."""
    torch = sys.modules["torch"]

    def copy(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.clone().pin_memory() if value.is_pinned() else value.clone()
        return value.copy("K") if type(value).__name__ == "ndarray" else value

    return torch.utils._pytree.tree_map(copy, batch)


class Usage:
    """The CPU time of this process and these others, and their time in the queue for a core."""

    def __init__(self, others: list[int]) -> None:
        self.latest = dict.fromkeys([os.getpid(), *others], (0.0, 0.0))

    def read(self) -> tuple[float, float, float]:
        now = time.monotonic()
        for pid, (_, queued) in self.latest.items():
            with suppress(OSError):  # a worker ends with its stream
                # The process's CPU clock, as clock_getcpuclockid gives it.
                cpu = time.clock_gettime(~pid << 3 | 2)
                self.latest[pid] = cpu, queued
                queued_ns = Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]
                self.latest[pid] = cpu, int(queued_ns) / 1e9
        times = self.latest.values()
        return now, sum(cpu for cpu, _ in times), sum(queued for _, queued in times)


def timing(batches: int, start: tuple[float, ...], end: tuple[float, ...]) -> dict[str, float]:
    spent = (max(after - before, 0) for before, after in zip(start, end))
    return {"batches": batches, **dict(zip(("seconds", "cpu", "queued"), spent))}


class Room:
    """The buffer may take half of whatever is free. A tensor from a worker holds a descriptor."""

    def __init__(self, most_bytes: float) -> None:
        self.most_bytes = most_bytes
        self.first = self.free()
        self.next_look = 0.0

    def free(self) -> list[float]:
        shared = os.statvfs("/dev/shm")
        resident = int(Path("/proc/self/statm").read_bytes().split()[1]) * resource.getpagesize()
        return [
            resource.getrlimit(resource.RLIMIT_NOFILE)[0] - len(os.listdir("/proc/self/fd")),  # noqa: PTH208
            shared.f_bavail * shared.f_frsize,
            gpu().mem_get_info()[0] if gpu() else 0,
            -resident,
        ]

    def is_left(self) -> bool:
        if time.monotonic() < self.next_look:
            return True
        taken = [before - after for before, after in zip(self.first, self.free())]
        self.next_look = time.monotonic() + 0.005
        within_half = all(some <= whole / 2 for some, whole in zip(taken[:3], self.first))
        return within_half and taken[1] + taken[3] < self.most_bytes


class Alone:
    def __init__(self, setup: dict[str, Any], worker_pids: list[int], at_once: int) -> None:
        """The loop takes `at_once` batches, and then works on them all."""
        self.at_once = at_once
        self.workers: int = setup["workers"]
        self.prefetched: int = setup["workers"] * setup["prefetch"]
        self.usage = Usage(worker_pids)
        self.buffer: deque[Any] = deque()
        self.loader: dict[str, float] | None = None
        self.step: dict[str, float] | None = None
        self.handed = 0
        self.step_start: tuple[float, ...] = ()

    def fill(self, pull: Callable[[], Any], seconds: float, room: Room) -> None:
        finish_gpu_work()
        burst = max(self.workers, 1)
        start = self.usage.read()
        while len(self.buffer) < MOST_BATCHES and room.is_left():
            asked = time.monotonic(), time.process_time()
            try:
                batch = pull()
            except StopIteration:
                return
            if not self.workers:
                # Only the fetch is on the clock.
                spent = timing(1, (*asked, 0), (time.monotonic(), time.process_time(), 0))
                self.loader = {key: spent[key] + (self.loader or {}).get(key, 0) for key in spent}
            self.buffer.append(batch if self.workers else copied(batch))
            timed = len(self.buffer) - self.prefetched
            if self.workers and timed == 0:
                start = self.usage.read()
            elif self.workers and timed > 0 and timed % burst == 0:
                self.loader = timing(timed, start, self.usage.read())
            is_enough = timed >= max(2 * burst, 4, self.at_once + 2)
            if self.loader and self.loader["seconds"] >= seconds and is_enough:
                break
        if self.loader:
            # The workers fill their queues again, and must be at rest for the step.
            time.sleep(min(self.prefetched * self.loader["seconds"] / self.loader["batches"], 10))

    def note_request(self, requests_left: int) -> None:
        """The clock starts after one step, which also waits for other ranks and wakes the GPU."""
        if self.handed == 1:
            finish_gpu_work()
            self.usage = Usage([])
            self.step_start = self.usage.read()
        elif (
            self.handed > 1
            and (self.handed - 1) % self.at_once == 0
            and requests_left < self.at_once
        ):
            finish_gpu_work()
            self.step = timing(self.handed - 1, self.step_start, self.usage.read())
        self.handed += 1
