"""Tells funnel whether the job gives its steps more and more to do, as a curriculum does."""

from __future__ import annotations

from time import thread_time_ns

from .recorder import RECORDER, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MOST_SIZES = 128
MOST_SERIES = 64
# Attention makes a step half as slow again with this much more input.
NOTABLE_GROWTH = 1.2
FIRST_PAUSE_NANOSECONDS = 50_000_000
# Reading a size takes at most one part in this many of the job's time.
PAUSE_PER_READING = 500


class Series:
    """One size, read evenly over the whole run."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.pause, self.due = FIRST_PAUSE_NANOSECONDS, 0
        self.grows = False

    def add(self, size: int) -> None:
        if len(self.sizes) == MOST_SIZES:
            self.sizes, self.pause = self.sizes[::2], 2 * self.pause
        self.sizes.append(size)
        quarter = max(len(self.sizes) // 4, 1)
        self.grows = sum(self.sizes[-quarter:]) > NOTABLE_GROWTH * sum(self.sizes[:quarter])


SERIES: dict[str, Series] = {}


def note_size(name: str, size_of: Callable[[Any], int], value: Any) -> None:
    """Call it at each step. It seldom asks for the size."""
    if name not in SERIES and len(SERIES) < MOST_SERIES:
        SERIES[name] = Series()
    series, start = SERIES.get(name), now()
    if series and start >= series.due:
        grew, cpu = series.grows, thread_time_ns()
        series.add(size_of(value))
        series.due = start + max(series.pause, PAUSE_PER_READING * (thread_time_ns() - cpu))
        if series.grows != grew:
            RECORDER.note("work", {"grows": any(each.grows for each in list(SERIES.values()))})
