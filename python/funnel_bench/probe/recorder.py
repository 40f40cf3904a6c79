"""Adds up one process's figures, and sends them on. runtime/probe/messages.cpp reads them."""

from __future__ import annotations

import _socket
import json
import os
import time
from collections import deque

# Keeps a message well within the size of a datagram.
MOST_STACKS = 30
MOST_SPANS = 500
# A step that takes this many times as long as nearly all recent ones has stalled.
STALL_FACTOR = 3
LEAST_STALL_SECONDS = 0.05

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .stacks import Stack


def add(table: dict[Any, float], key: Any, amount: float) -> None:
    """Without a lock: if the other thread takes the table meanwhile, only this amount is lost."""
    table[key] = table.get(key, 0) + amount


class Recorder:
    """The loop's time is cut into intervals, each of one loader and one phase."""

    def __init__(self, address: str) -> None:
        self.address = "\0" + address
        self.is_on = True
        self.traces = "FUNNEL_PROBE_TRACE" in os.environ
        self.reset()

    def reset(self) -> None:
        self.loader = ""
        # Empty before the first batch. A worker is in "fetch", or else in "idle".
        self.phase = ""
        self.since = 0.0
        self.worker: int | None = None
        self.problems: set[str] = set()
        self.descriptions: dict[str, dict[str, Any]] = {}
        self.recent_steps: dict[str, deque[float]] = {}
        # A step may yet turn out to be a stall, so samples wait here until their interval ends.
        self.pending: dict[Stack, float] = {}
        self.samples: dict[tuple[str, str, Stack], float] = {}
        self.counts: dict[tuple[str, str], float] = {}
        self.memory: tuple[int, int] | None = None
        self.is_silent = False
        # For a trace: the name, start and length of each interval, and whether it is a sample.
        self.spans: list[tuple[str, float, float, bool]] = []

    def count(self, loader: str, name: str, amount: float) -> None:
        add(self.counts, (loader, name), amount)

    def add_span(self, name: str, seconds: float, end: float, is_sample: bool = False) -> None:
        if self.traces and len(self.spans) < 10 * MOST_SPANS:
            self.spans.append((name[:40], round(end - seconds, 6), round(seconds, 6), is_sample))

    def add_sample(self, stack: Stack, seconds: float) -> None:
        if self.phase not in ("", "fetch", "idle"):
            add(self.pending, stack, seconds)
        elif self.phase != "idle":
            self.file_sample(self.phase, stack, seconds)

    def file_sample(self, phase: str, stack: Stack, seconds: float) -> None:
        add(self.samples, (self.loader, phase, stack), seconds)

    def switch(self, loader: str, phase: str, ended_as: str = "") -> None:
        """Ends the present interval, perhaps under another name, and starts the next."""
        now = time.perf_counter()
        if self.phase:
            ended, seconds = ended_as or self.phase, now - self.since
            if ended != "idle":
                self.add_span(ended, seconds, now)
            if ended == "step" and (stall := self.stall_in(seconds)):
                self.count(self.loader, "step", seconds - stall)
                ended, seconds = "stall", stall
            self.count(self.loader, ended, seconds)
            pending, self.pending = self.pending, {}
            for stack, sampled in pending.copy().items():
                self.file_sample(ended, stack, sampled)
        self.loader, self.phase, self.since = loader, phase, now

    def stall_in(self, seconds: float) -> float:
        recent = self.recent_steps.setdefault(self.loader, deque(maxlen=100))
        stall = 0.0
        if seconds > LEAST_STALL_SECONDS and len(recent) >= 5:
            # Not the median: with gradient accumulation, every few steps one is long.
            usual = sorted(recent)[len(recent) * 9 // 10]
            stall = seconds - usual if seconds > STALL_FACTOR * usual else 0
        recent.append(seconds)
        return stall

    def restart(self, rank: int) -> None:
        """Has funnel forget this rank's times so far."""
        self.since, self.pending = time.perf_counter(), {}
        self.send(restarted_rank=rank)
        self.count(self.loader, "steps", 1)

    def fall_silent(self) -> None:
        """What the loop does from now on is not its own pace."""
        self.switch(self.loader, self.phase)
        self.send()
        self.is_silent = True

    def send(self, restarted_rank: int | None = None) -> None:
        """Sends what is new. Once funnel has gone, the probe turns itself off."""
        counts, self.counts = self.counts, {}
        samples, self.samples = self.samples, {}
        descriptions, self.descriptions = self.descriptions, {}
        spans, self.spans = self.spans, []
        if self.is_silent:
            return
        if restarted_rank is not None:
            samples = {}
        rows = [[*key, seconds] for key, seconds in samples.copy().items()]
        head = {"worker": self.worker, "pid": os.getpid()}
        first = {
            "restart": restarted_rank,
            "problems": list(self.problems),
            "loaders": descriptions.copy(),
            "counts": [[*key, amount] for key, amount in counts.copy().items()],
            "memory": self.memory and [self.loader, *self.memory],
        }
        # A socket for each message, so that the job never finds a descriptor of ours.
        channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
        try:
            channel.settimeout(0.5)
            channel.connect(self.address)
            for start in range(0, max(len(rows), 1), MOST_STACKS):
                body = {
                    "samples": rows[start : start + MOST_STACKS],
                    **(first if start == 0 else {}),
                }
                channel.send(json.dumps({**head, **body}).encode())
            for start in range(0, len(spans), MOST_SPANS):
                some = spans[start : start + MOST_SPANS]
                channel.send(json.dumps({**head, "samples": [], "spans": some}).encode())
        except ConnectionError:
            self.is_on = False
        except OSError:  # funnel is stopped or slow, and these figures are lost
            pass
        finally:
            channel.close()
