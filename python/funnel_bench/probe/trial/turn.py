"""Times the loop for a moment with some settings: the job's own loop, or a stand-in for it."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from .. import fixes, gpu
from ..usage import Reading, Usage
from . import stand_in
from .models.change import ModelChange

if TYPE_CHECKING:
    from .feed import Feed
    from .run import Run

# Beyond this, a turn stays within an epoch, and is charged its share of the time between epochs.
LONGEST_WHOLE_EPOCH_SECONDS = 5
NOTABLE_PAUSE = 0.03
RAMP_SECONDS = 0.4
MOST_HELD_BY_A_WRAPPER = 4


class Turn:
    def __init__(self, run: Run, order: dict[str, Any]) -> None:
        self.run, self.order = run, order
        self.settings, job = order["settings"], order["job"]
        self.workers = max(int(self.settings.get("num_workers", run.source.workers or 0)), 1)
        at_once, epoch_steps = int(job["at_once"]), int(job["epoch_steps"])
        is_short = epoch_steps * job["seconds_per_step"] <= LONGEST_WHOLE_EPOCH_SECONDS
        self.has_whole_epochs = epoch_steps > 0 and (
            fixes.spans_epochs(self.settings)
            or (is_short and job["between_epochs"] >= NOTABLE_PAUSE)
        )
        # Workers deliver in bursts, and the loop may take many batches at once.
        burst = self.workers if at_once % self.workers else 1
        self.unit = epoch_steps if self.has_whole_epochs else at_once * burst
        self.ramp = max(self.workers, at_once)
        self.usage = Usage()
        self.timing: dict[str, float] = {}
        self.change = (
            ModelChange(run.search, self.settings) if fixes.on_model(self.settings) else None
        )
        self.start_afresh()

    def start_afresh(self) -> None:
        self.start: Reading | None = None
        self.began = self.last = self.left_out = 0.0
        self.seen = self.steps = self.given = self.unfed = 0

    @property
    def is_done(self) -> bool:
        return bool(self.timing or (self.change and self.change.error))

    def reply(self) -> dict[str, Any]:
        if self.change and self.change.error:
            return {"error": self.change.error}
        compile_seconds = self.change.compile_seconds if self.change else 0
        return {"time": self.timing, "compile_seconds": compile_seconds}

    def before(self) -> None:
        run = self.run
        if self.seen or run.buffer or not (run.pull and run.epoch):
            return
        if not run.feed and run.place > 0 and run.source.can_feed_loop:
            run.feed = run.source.feed_in_loop(run.epoch, run.place)
        if run.feed:
            run.feed.wanted = self.settings

    def after(self, batch: Any, waited: float, worked: float) -> None:
        if self.change and self.change.has_compiled():
            self.start_afresh()
        if self.run.feed:
            self.note_fed_batch(self.run.feed)
        elif not (self.run.source.can_feed_loop or self.run.buffer):
            # Only the model can be changed, and the job's own loader goes on.
            self.note_batch(self.run.place == 1)
        if self.change and self.timing:
            self.change.finish()

    def note_fed_batch(self, feed: Feed) -> None:
        self.unfed, self.given = self.unfed + 1 if feed.given == self.given else 0, feed.given
        if self.unfed > MOST_HELD_BY_A_WRAPPER:
            # The script has opened a loader behind the feed's back.
            self.run.drop_feed()
            self.start_afresh()
        elif feed.settings is self.settings:
            self.note_batch(self.run.place == 1)

    def note_batch(self, begins_epoch: bool) -> None:
        now = time.monotonic()
        last, self.last = self.last, now
        self.seen += 1
        self.began = self.began or now
        if self.start is None:
            # The first batches come all at once, and from workers that have only just begun.
            if self.seen > self.ramp and now > self.began + RAMP_SECONDS:
                gpu.finish_work()
                self.start = self.usage.read()
            return
        self.steps += 1
        if begins_epoch and not self.has_whole_epochs and self.steps > 1:
            usual = (last - self.start.seconds - self.left_out) / (self.steps - 1)
            self.left_out += max(now - last - usual, 0)
        seconds = now - self.start.seconds - self.left_out
        if self.steps % self.unit == 0 and self.steps >= 4 and seconds >= self.order["seconds"]:
            gpu.finish_work()
            self.timing = self.usage.read().since(self.start, self.steps)
            job = self.order["job"]
            pause = 0 if self.has_whole_epochs else job["between_epochs"] * job["seconds_per_step"]
            self.timing["seconds"] += pause * self.steps - self.left_out

    def rehearse(self) -> None:
        job = self.order["job"]
        at_once, epoch_steps = int(job["at_once"]), int(job["epoch_steps"])
        with stand_in.Batches(self.run, self.settings) as batches:
            while not self.is_done:
                batches.take()
                self.note_batch(batches.place == 1)
                if self.seen % at_once == 0:
                    stand_in.step(at_once * job["step_seconds"], at_once * job["step_cpu"])
                if self.has_whole_epochs and self.seen % epoch_steps == 0:
                    time.sleep(job["own_pause_seconds"])
