"""Takes the loop through a warm-up, a stretch by itself, and the two stages alone."""

from __future__ import annotations

import hashlib
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import contents, gpu
from ..batches import arrays_in
from ..recorder import RECORDER
from . import stand_in, stopping
from .alone import MOST_BATCHES, LoaderAlone, StepAlone
from .control import CONTROL
from .stretch import LEAST_WORK_SECONDS, Stretch

if TYPE_CHECKING:
    from .run import Run

MOST_FETCHED_AHEAD = 256
COMPARED_BATCHES = 3
LIBRARIES = (("torch", "PyTorch"), ("tensorflow", "TensorFlow"), ("jax", "JAX"))


def own_figure(file: str, name: bytes) -> int:
    with suppress(OSError):
        for line in Path("/proc/self", file).read_bytes().splitlines():
            if line.startswith(name):
                return int(line.split()[1])
    return 0


def written_bytes() -> int:
    return own_figure("io", b"write_bytes:")


def libraries() -> str:
    found = ((name, getattr(sys.modules.get(key), "__version__", "")) for key, name in LIBRARIES)
    return ", ".join(f"{name} {version}" for name, version in found if version)


def digest_of_files(lines: list[str]) -> str:
    digest = hashlib.sha256()
    for file in sorted({line.rpartition(":")[0] for line in lines}):
        with suppress(OSError):
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()[:16]


def may_have_other_ranks() -> bool:
    distributed = sys.modules.get("torch.distributed")
    is_up = distributed and distributed.is_available() and distributed.is_initialized()
    return bool(is_up) or "RANK" in os.environ


class Measuring:
    def __init__(self, run: Run, order: dict[str, Any]) -> None:
        self.run, self.order = run, order
        self.stretch = Stretch(1)
        self.warm_until = 0.0
        self.has_worked = self.is_done = False
        # The steps at which the loop is held, and at which the step alone ends.
        self.hold_at: int | None = None
        self.end_at = 0
        self.loader_alone: dict[str, float] | None = None
        self.step_alone: StepAlone | None = None
        self.memory = self.written = 0
        self.digests: list[str] = []
        self.image_side = 0

    def reply(self) -> dict[str, Any]:
        loop, source = self.run.loop, self.run.source
        return {
            **source.description(),
            "key": loop.key + ("" if loop.is_on_main_thread else " in a thread"),
            "library": libraries(),
            "script_digest": digest_of_files(loop.lines + source.files()),
            "gpu": "" if self.order["model_rate"] else gpu.name(),
            "main_bytes": self.memory or 1024 * own_figure("status", b"RssAnon:"),
            "written_bytes": written_bytes() - self.written,
            "batch_digests": self.digests,
            "image_side": self.image_side,
            "together": self.stretch.record(),
            "loader_alone": self.loader_alone,
            "step_alone": self.step_alone and self.step_alone.timing,
            "is_cut_short": not self.is_done,
        }

    def before(self) -> None:
        run = self.run
        if self.order["model_rate"] and run.step > COMPARED_BATCHES:
            self.run_with_emulated_step()
        elif self.hold_at is not None and not self.step_alone and run.step >= self.hold_at:
            self.hold()
        if self.step_alone:
            if run.buffer.batches:
                self.step_alone.note_request(
                    min(self.end_at - run.step, len(run.buffer.batches) - 1)
                )
            self.is_done = run.step >= self.end_at

    def after(self, batch: Any, waited: float, worked: float) -> None:
        run = self.run
        if run.step == 1:
            if refusal := run.source.refusal(CONTROL.plan["arguments"]):
                stopping.stop(refusal)
            self.stretch = Stretch(run.source.workers or 1)
            RECORDER.safely("trial", self.note_image_side, batch)
        if run.step <= COMPARED_BATCHES and batch is not None and may_have_other_ranks():
            self.digests.append(contents.digest(batch))
        if self.hold_at is not None or self.order["model_rate"]:
            return
        if worked > LEAST_WORK_SECONDS and not self.has_worked:
            # That was the first step, however many batches the loop had fetched before it.
            self.has_worked = True
            if run.step <= MOST_FETCHED_AHEAD:
                self.stretch = Stretch(run.source.workers or 1)
        if self.time_step(run.step, run.place - 1, waited, worked):
            # A buffer ends with its epoch, so a short one is taken from the start.
            steps = self.stretch.epoch_steps
            is_short = steps * self.stretch.step_seconds() < 2 * self.order["alone_seconds"]
            ahead = (1 - run.place) % steps if steps and is_short else 0
            self.hold_at = CONTROL.agree("hold", run.step + (ahead or 1))
        elif agreed := CONTROL.read("hold"):
            self.hold_at = int(agreed)

    def note_image_side(self, batch: Any) -> None:
        shapes = (array.shape for _, array in arrays_in(batch))
        self.image_side = next((int(max(shape[1:])) for shape in shapes if len(shape) == 4), 0)

    def time_step(self, step: int, place: int, waited: float, worked: float) -> bool:
        """True once the stretch is long enough."""
        now, least = time.monotonic(), self.order["least_seconds"]
        if not self.stretch.times:
            # The first step may compile the model, while the workers get ahead.
            if step == 2 or not self.warm_until:
                self.warm_until = now + least / 4
            ahead = 8 if self.run.source.workers is None else self.run.source.ahead
            if step < 2 or (step < 2 + ahead and now < self.warm_until):
                return False
            gpu.finish_work()
            now = time.monotonic()
            RECORDER.add("restart", self.run.loop.key, int(now * 1e9), int(now * 1e9))
            self.written = written_bytes()
        self.stretch.add(now, place, waited, worked)
        # Trials need the time more than this rate needs an interval.
        has_epochs = self.order["goes_on"] and len(self.stretch.epoch_starts) >= 2
        if not self.stretch.is_enough(least, least if has_epochs else self.order["most_seconds"]):
            return False
        # The host may be many steps ahead of its GPU.
        gpu.finish_work()
        self.stretch.times[-1] = time.monotonic()
        return True

    def time_loader(self, pull: Any, at_once: int, most_batches: int) -> None:
        RECORDER.fall_silent()
        self.memory = 1024 * own_figure("status", b"RssAnon:")
        if pull:
            alone = LoaderAlone(self.run.source, self.run.buffer, at_once)
            most_bytes = self.order["buffer_bytes"] / CONTROL.ranks()
            alone.fill(pull, self.order["alone_seconds"], most_batches, most_bytes)
            self.loader_alone = alone.timing()

    def hold(self) -> None:
        run, at_once = self.run, self.stretch.batches_at_once()
        # The loop's own pace is an upper bound on the step's time.
        steps = int(self.order["alone_seconds"] / max(self.stretch.step_seconds(), 1e-6))
        steps = max(5, at_once + 1, steps)
        # Trials cannot begin until the loop has taken all that is held.
        self.time_loader(run.pull, at_once, 3 * steps if self.order["goes_on"] else MOST_BATCHES)
        self.step_alone = StepAlone(at_once)
        self.end_at = CONTROL.agree("end", run.step + min(steps, len(run.buffer.batches) - 1))

    def run_with_emulated_step(self) -> None:
        """The real step may be far too slow to wait for, so the loop is never let go again."""
        run, epoch = self.run, self.run.epoch
        if not (run.pull and epoch):
            stopping.stop("--model-rate needs a loader, and Funnel cannot step into this loop's.")
        with stand_in.Batches(run, {}) as batches:
            for step in range(1, sys.maxsize):
                asked = time.monotonic()
                if batches.take() is stand_in.ENDED:
                    break
                seconds, waited = max(epoch.items, 1) / self.order["model_rate"], time.monotonic()
                if self.time_step(step, batches.place - 1, waited - asked, seconds):
                    break
                stand_in.step(seconds, 0)
            self.time_loader(batches.pull, 1, MOST_BATCHES)
        run.buffer.batches.clear()
        self.is_done = True
