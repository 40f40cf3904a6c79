"""Takes the training loop through a warm-up, a stretch by itself, and the two stages alone."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
import traceback
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ..batches import is_in_loader
from ..loops import own_rank
from ..patching import replace
from ..recorder import RECORDER, thread_id
from . import stopping
from .alone import Alone, Room, gpu
from .loops import LoopChoice, describe
from .stretch import LEAST_WORK_SECONDS, Stretch

if TYPE_CHECKING:
    from collections.abc import Callable

    from .control import Control
    from .settings import Settings

MOST_FETCHED_AHEAD = 256


def own_figure(file: str, name: bytes) -> int:
    with suppress(OSError):
        for line in Path("/proc/self", file).read_bytes().splitlines():
            if line.startswith(name):
                return int(line.split()[1])
    return 0


def written_bytes() -> int:
    return own_figure("io", b"write_bytes:")


def anonymous_bytes() -> int:
    return 1024 * own_figure("status", b"RssAnon:")


def sees_loop() -> bool:
    return RECORDER.is_on and thread_id() == os.getpid() and not is_in_loader()


class Conductor:
    def __init__(self, control: Control, settings: Settings) -> None:
        self.control, self.settings, self.plan = control, settings, control.plan
        self.choice = LoopChoice(self.plan["loop"])
        self.iterators: weakref.WeakSet[Any] = weakref.WeakSet()
        self.lasting_threads: set[threading.Thread] = set()
        self.key = ""

    def begin(self, key: str, setup: dict[str, Any]) -> None:
        self.key, self.setup, self.step = key, setup, 0
        self.rank, self.pid = own_rank(), os.getpid()
        self.lasting_threads = set(threading.enumerate())
        self.stretch = Stretch(setup["workers"])
        self.warm_until = self.handed_at = 0.0
        self.has_worked = False
        self.alone: Alone | None = None
        self.memory = self.written_before = 0
        self.control.post(f"began-{self.rank}")

    def save(self) -> None:
        if not self.key or self.pid != os.getpid():
            return
        record = {
            **self.setup,
            "key": self.key,
            "rank": self.rank,
            "library": f"PyTorch {sys.modules['torch'].__version__}",
            "gpu": gpu().get_device_name() if gpu() else "",
            "main_bytes": self.memory or anonymous_bytes(),
            "written_bytes": written_bytes() - self.written_before,
            "together": self.stretch.record(),
            "loader_alone": self.alone and self.alone.loader,
            "step_alone": self.alone and self.alone.step,
        }
        self.control.save(f"record-{self.rank}", record)

    def stop(self) -> NoReturn:
        RECORDER.fall_silent()
        self.save()
        stopping.stop(self.control, own_rank(), list(self.iterators), self.lasting_threads)

    def stop_if_cancelled(self) -> None:
        if self.control.read("cancel"):
            self.stop()

    def pulled(self, fetch: Callable[[], Any]) -> Any:
        try:
            batch = fetch()
        except StopIteration:
            raise
        except Exception:
            settings = self.settings
            if not (settings.arguments or settings.fetch_threads or settings.native_decode):
                raise
            # The fault may be the setting's, and must not set off the script's own handlers.
            traceback.print_exc()
            self.control.post("cancel", "loader_failed")
        self.stop_if_cancelled()
        return batch

    def is_warm(self, now: float) -> bool:
        """The first step may compile the model, while the workers get ahead."""
        if self.step == 2:
            self.warm_until = now + self.plan["least_seconds"] / 4
        ahead = self.setup["workers"] * self.setup["prefetch"]
        return self.step >= 2 and (self.step >= 2 + ahead or now >= self.warm_until)

    def time_step(self, place: int, waited: float, worked: float) -> None:
        now, plan = time.monotonic(), self.plan
        if worked > LEAST_WORK_SECONDS and not self.has_worked:
            # That was the first step, however many batches the loop had fetched before it.
            self.has_worked = True
            if self.step <= MOST_FETCHED_AHEAD:
                self.stretch = Stretch(self.setup["workers"])
        if not self.stretch.times:
            wanted = self.settings.arguments.get("batch_size", self.setup["batch_size"])
            if wanted != self.setup["batch_size"]:
                self.control.post("cancel", "own_batches")
            if not self.is_warm(now):
                return
            RECORDER.add("restart", self.key, int(now * 1e9), int(now * 1e9))
            self.written_before = written_bytes()
        self.stretch.add(now, place, waited, worked)
        if self.stretch.is_enough(plan["least_seconds"], plan["most_seconds"]):
            self.control.post("hold" if plan["alone_seconds"] else "stop", str(self.step + 1))

    def hold(self, iterator: Any, pull: Callable[[], Any]) -> Alone:
        RECORDER.fall_silent()
        self.memory, seconds = anonymous_bytes(), self.plan["alone_seconds"]
        workers = [worker.pid for worker in getattr(iterator, "_workers", ())]
        at_once = self.stretch.batches_at_once()
        self.alone = Alone(self.setup, workers, at_once)
        ranks = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        self.alone.fill(pull, seconds, Room(self.plan["buffer_bytes"] / ranks))
        # The loop's own pace is an upper bound on the step's time.
        steps = max(5, at_once + 1, int(seconds / max(self.stretch.step_seconds(), 1e-6)))
        self.control.post("stop", str(self.step + min(steps, len(self.alone.buffer) - 1)))
        return self.alone

    def next_batch(self, iterator: Any, pull: Callable[[], Any]) -> Any:
        entered = time.monotonic()
        key, place = iterator._funnel_epoch.key, iterator._funnel_epoch.batches
        if not self.key or not self.alone:
            self.choice.note(key, iterator._funnel_setup)
        if key != self.choice.key:
            return pull()
        self.control.note_progress()
        if key != self.key:
            self.begin(key, iterator._funnel_setup)
        if self.alone and place == 0:
            # The loop has left the epoch that the buffer belongs to.
            self.alone.buffer.clear()
        if not self.alone and self.control.is_due("hold", self.step):
            self.hold(iterator, pull)
        is_last = self.control.is_due("stop", self.step)
        buffer = self.alone and self.alone.buffer
        if self.alone and buffer:
            last = int(self.control.read("stop") or self.step)
            self.alone.note_request(min(last - self.step, len(buffer) - 1))
        if is_last:
            self.stop()
        self.stop_if_cancelled()
        asked = time.monotonic()
        batch = buffer.popleft() if buffer else pull()
        self.step += 1
        if not self.alone:
            worked = entered - self.handed_at if self.handed_at else 0
            self.time_step(place, time.monotonic() - asked, worked)
        self.handed_at = time.monotonic()
        return batch

    def wrap_iter(self, original: Any) -> Any:
        def __iter__(loader: Any) -> Any:
            iterator = self.pulled(lambda: original(loader)) if sees_loop() else None
            if iterator is None:
                return original(loader)
            if hasattr(iterator, "_funnel_epoch"):
                iterator._funnel_setup = describe(loader)
            if hasattr(iterator, "_shutdown_workers"):
                self.iterators.add(iterator)
            return iterator

        return __iter__

    def wrap_next(self, original: Any) -> Any:
        def __next__(iterator: Any) -> Any:
            if not RECORDER.is_on and not is_in_loader():
                self.stop()  # funnel has gone
            if not hasattr(iterator, "_funnel_setup") or not sees_loop():
                return original(iterator)
            return self.next_batch(iterator, lambda: self.pulled(lambda: original(iterator)))

        return __next__

    def install(self, module: Any) -> None:
        replace(module.DataLoader, "__iter__", self.wrap_iter)
        replace(module._BaseDataLoaderIter, "__next__", self.wrap_next)
        atexit.register(self.save)
