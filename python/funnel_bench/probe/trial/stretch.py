"""Times the loop as it runs by itself, and cuts that time into windows."""

from __future__ import annotations

from statistics import median_low
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Sequence

MOST_WINDOWS = 10
WINDOWS_FOR_AN_INTERVAL = 5
MOST_STEPS = 1_000_000
# A loop that asks again sooner than this is only fetching ahead, or accumulating.
LEAST_WORK_SECONDS = 0.0003


class Stretch:
    def __init__(self, workers: int) -> None:
        self.workers = max(workers, 1)
        # When each batch reached the loop.
        self.times: list[float] = []
        self.waited = 0.0
        # Indexes into the times: of each epoch's first batch, and of the place at which the stretch
        # began.
        self.epoch_starts: list[int] = []
        self.same_places: list[int] = []
        self.first_place = self.last_place = 0
        # Zero until one has ended.
        self.epoch_steps = 0
        self.across_epochs = 0.0
        # Also indexes: of the batches that the loop had done some work before.
        self.after_work: list[int] = []
        self.worked = 0.0

    def add(self, now: float, place: int, waited: float, worked: float) -> None:
        """The place counts from the start of the epoch."""
        if worked > max(LEAST_WORK_SECONDS, 0.02 * self.worked / max(len(self.after_work), 1)):
            self.after_work.append(len(self.times))
            self.worked += worked if self.times else 0
        if not self.times:
            self.first_place = place
        elif place == 0:
            self.epoch_starts.append(len(self.times))
            self.across_epochs += now - self.times[-1]
            self.epoch_steps = self.last_place + 1
        else:
            self.waited += waited
        if place == self.first_place:
            self.same_places.append(len(self.times))
        self.times.append(now)
        self.last_place = place

    def seconds(self) -> float:
        return self.times[-1] - self.times[0] if self.times else 0

    def step_seconds(self) -> float:
        """The mean time from one batch to the next, within an epoch."""
        steps = len(self.times) - 1 - len(self.epoch_starts)
        return (self.seconds() - self.across_epochs) / max(steps, 1)

    def takes_many_at_once(self) -> bool:
        """As with gradient accumulation."""
        return len(self.after_work) <= 0.6 * len(self.times) and self.worked > 0.1 * self.seconds()

    def batches_at_once(self) -> int:
        if len(self.after_work) < 2 or not self.takes_many_at_once():
            return 1
        return median_low(
            after - before for before, after in zip(self.after_work, self.after_work[1:])
        )

    def cuts(self) -> Sequence[int]:
        """Where a window may start or end, so that each has a fair share of every kind of wait."""
        # Workers that the loop waits for deliver in bursts, one batch each.
        burst = self.workers if self.waited > 0.1 * self.seconds() else 1
        lost = self.across_epochs - len(self.epoch_starts) * burst * self.step_seconds()
        if lost > 0.03 * self.seconds():
            return max(self.same_places, self.epoch_starts, key=len)
        if self.takes_many_at_once():
            return self.after_work
        return range(0, len(self.times), burst)

    def is_enough(self, least_seconds: float, most_seconds: float) -> bool:
        if len(self.times) >= MOST_STEPS:
            return True
        if self.seconds() < least_seconds:
            return False
        windows = len(self.cuts()) - 1
        return windows >= (1 if self.seconds() >= most_seconds else WINDOWS_FOR_AN_INTERVAL)

    def marks(self) -> list[tuple[int, float]]:
        """The steps so far and the time, at the windows' ends."""
        cuts = self.cuts()
        if (count := min(len(cuts) - 1, MOST_WINDOWS)) >= 1:
            ends = (cuts[window * (len(cuts) - 1) // count] for window in range(count + 1))
            return [(end, self.times[end]) for end in ends]
        if len(self.epoch_starts) != 1 or len(self.times) < max(self.epoch_steps / 2, 3):
            return []
        # The script ended a few steps short of a whole epoch. Those are taken to be like the rest.
        seconds = self.across_epochs + (self.epoch_steps - 1) * self.step_seconds()
        return [(0, self.times[0]), (self.epoch_steps, self.times[0] + seconds)]

    def record(self) -> dict[str, Any] | None:
        if not (marks := self.marks()):
            return None
        return {
            "marks": marks,
            "epochs_ended": len(self.epoch_starts),
            "epoch_steps": self.epoch_steps,
            "at_once": self.batches_at_once(),
        }
