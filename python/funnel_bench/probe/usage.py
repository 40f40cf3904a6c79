"""The CPU time of this process and of the workers that it has started."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple


def children() -> list[Any]:
    processes = sys.modules.get("multiprocessing")
    return list(processes.active_children()) if processes else []


class ChildrensCpu:
    def __init__(self) -> None:
        # The kernel adds a child's time to ours when it ends, but not that of a fork server's.
        self.of_server: dict[int, float] = {}
        self.total = 0.0

    def seconds(self) -> float:
        living = 0.0
        for child in children():
            with suppress(OSError):
                # The process's CPU clock, as clock_getcpuclockid gives it.
                seconds = time.clock_gettime(~child.pid << 3 | 2)
                if getattr(child._popen, "method", "") == "forkserver":
                    self.of_server[child.pid] = seconds
                else:
                    living += seconds
        times = os.times()
        ended = times.children_user + times.children_system
        self.total = max(self.total, living + ended + sum(self.of_server.values()))
        return self.total


class Reading(NamedTuple):
    seconds: float
    cpu: float
    # Ready to run, but without a core.
    queued: float

    def since(self, start: Reading, batches: int) -> dict[str, float]:
        spent = (max(after - before, 0) for before, after in zip(start, self))
        return {"batches": batches, **dict(zip(self._fields, spent))}


class Usage:
    def __init__(self, with_children: bool = True) -> None:
        self.children = ChildrensCpu() if with_children else None
        self.queued: dict[int, float] = {}

    def read(self) -> Reading:
        now, cpu = time.monotonic(), time.process_time()
        others = [child.pid for child in children()] if self.children else []
        cpu += self.children.seconds() if self.children else 0
        for pid in (os.getpid(), *others):
            with suppress(OSError):
                self.queued[pid] = int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
        return Reading(now, cpu, sum(self.queued.values()))
