"""Steps into the training loop, and carries out funnel's orders there, one after the other.

"measure", "record" and "turn" need the loop's steps. "propose" and "rehearse" are done while it is
held.
A rank replies as soon as it is done, and waits for no other that may be waiting for it.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
import traceback
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .. import fixes
from ..batches import ENDINGS
from ..loops import own_rank
from ..recorder import RECORDER, raise_if_the_jobs
from . import stopping
from .control import CONTROL
from .loops import LoopChoice
from .measuring import Measuring
from .recording import Recording
from .run import Run
from .sources import functions
from .turn import Turn

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..batches import Epoch

POLL_SECONDS = 0.02


def failure(error: Exception) -> dict[str, Any]:
    """What it says may hold the user's data, so that goes only to the script's own output."""
    traceback.print_exc()
    return {"error": f"The loader raised {type(error).__name__} with this setting."}


@contextmanager
def stopping_at_faults() -> Iterator[None]:
    """None of Funnel's may set off the script's own handlers."""
    try:
        yield
    except Exception as error:
        raise_if_the_jobs(error)
        stopping.stop(failure(error)["error"])


class Conductor:
    def __init__(self) -> None:
        self.choice = LoopChoice(CONTROL.plan["loop"])
        self.run: Run | None = None
        self.number = 0
        self.task: Measuring | Recording | Turn | None = None
        self.next_poll = self.handed_at = 0.0
        # Whether every rank is at this step, and will stay there until the next order.
        self.is_held = False
        self.pid = os.getpid()
        atexit.register(self.reply_at_exit)

    def follows(self, key: str) -> bool:
        if self.pid != os.getpid():
            # A rank may be a fork of the launcher.
            self.pid, self.run, self.task, self.number = os.getpid(), None, None, 0
            self.choice = LoopChoice(CONTROL.plan["loop"])
        if not self.choice.follows(key):
            return False
        loop = self.choice.loop
        if loop and (self.run is None or self.run.loop is not loop):
            self.run, self.task, self.next_poll, self.handed_at = Run(loop), None, 0, 0
            stopping.LASTING_THREADS.update(threading.enumerate())
            CONTROL.post(f"began-{own_rank()}")
        return True

    def take(self, epoch: Epoch, pull: Callable[[], Any]) -> Any:
        if self.run and self.run.left_over.get(epoch):
            return self.run.left_over[epoch].take()
        is_beside = self.run and epoch.key == self.run.loop.key and self.run.is_beside(epoch)
        if is_beside or not self.follows(epoch.key):
            return pull()
        run, entered = self.before(epoch, None if epoch.is_collective else pull)
        asked = time.monotonic()
        batch = run.buffer.take() if run.buffer else self.fetch(run, epoch, pull)
        self.after(run, batch, time.monotonic() - asked, entered)
        return batch

    def note_batch(self, epoch: Epoch, waited: float) -> None:
        if self.follows(epoch.key):
            run, entered = self.before(epoch, None)
            self.after(run, None, waited, entered - waited)

    def note_mark(self, key: str) -> None:
        if self.follows(key):
            run, entered = self.before(None, None)
            if run.step == 0 and run.loop.gradients:
                RECORDER.safely("trial", functions.time_those_of_loop)
            self.after(run, None, 0, entered)

    def fetch(self, run: Run, epoch: Epoch, pull: Callable[[], Any]) -> Any:
        if not run.feed:
            return pull()
        try:
            return run.feed.pull(epoch, pull)
        except Exception as error:
            if type(error).__name__ in ENDINGS or not run.feed.wanted:
                raise
            # The fault may be the setting's, and must not set off the script's own handlers.
            stopping.stop(failure(error)["error"])

    def before(self, epoch: Epoch | None, pull: Callable[[], Any] | None) -> tuple[Run, float]:
        run, entered = self.run, time.monotonic()
        assert run
        with stopping_at_faults():
            run.enter(epoch, pull)
            CONTROL.note_progress()
            if self.task:
                self.task.before()
                self.finish_if_done()
            if self.is_held or entered > self.next_poll:
                self.poll(run)
        return run, entered

    def after(self, run: Run, batch: Any, waited: float, entered: float) -> None:
        run.step += 1
        run.place += 1
        if self.task:
            with stopping_at_faults():
                self.task.after(batch, waited, entered - self.handed_at if self.handed_at else 0)
            # Once it is silent, funnel can learn of no other loop.
            self.choice.is_final = RECORDER.is_silent
        self.handed_at = time.monotonic()

    def finish_if_done(self) -> None:
        if self.task and self.task.is_done:
            task, self.task = self.task, None
            self.reply(task.reply())
            self.is_held = not isinstance(task, Turn) and CONTROL.ranks() == 1

    def reply(self, reply: dict[str, Any]) -> None:
        CONTROL.save(f"reply-{self.number}-{own_rank()}", {"rank": own_rank(), **reply})
        self.number += 1

    def reply_at_exit(self) -> None:
        if isinstance(self.task, Measuring) and self.pid == os.getpid():
            self.reply(self.task.reply())

    def poll(self, run: Run) -> None:
        while True:
            if CONTROL.read("cancel") or CONTROL.read("refusal") or CONTROL.funnel_has_gone():
                stopping.stop()
            order = None if self.task else CONTROL.order(self.number)
            if order and not self.start(run, order):
                return
            # A short script could otherwise end before the first order has been written.
            awaits_first = self.number == 0 and not self.task
            if not (order or self.is_held or awaits_first):
                self.next_poll = time.monotonic() + POLL_SECONDS
                return
            time.sleep(0 if order else POLL_SECONDS / 4)

    def start(self, run: Run, order: dict[str, Any]) -> bool:
        """False if the loop must take another step first."""
        kind = order["kind"]
        if kind == "measure":
            self.task, self.is_held = Measuring(run, order), False
            return False
        if not self.is_settled(run, order):
            return False
        RECORDER.fall_silent()
        self.choice.is_final = True
        if not run.is_ready_for(order):
            self.is_held = False
            return False
        if kind == "turn":
            self.task, self.is_held = Turn(run, order), False
            self.task.before()
            return False
        if kind == "record":
            self.task, self.is_held = Recording(run, order), False
            return False
        if kind == "stop":
            stopping.stop()
        CONTROL.post(f"entered-{self.number}-{own_rank()}")
        reply = self.while_held(run, order)
        self.is_held = CONTROL.count(f"entered-{self.number}-") >= CONTROL.ranks()
        self.reply(reply)
        return True

    def is_settled(self, run: Run, order: dict[str, Any]) -> bool:
        if self.is_held or order["kind"] == "turn" or CONTROL.ranks() == 1:
            # A later start must first reach the loop that was measured.
            is_known = "key" not in order or run.loop.key == order["key"].partition(" ")[0]
            return (is_known or CONTROL.ranks() > 1) and (run.step >= 2 or "key" not in order)
        return run.step >= CONTROL.agree(f"step-{self.number}", run.step + 2)

    def while_held(self, run: Run, order: dict[str, Any]) -> dict[str, Any]:
        if run.feed:
            run.feed.wanted = {}
            run.feed.close()
        try:
            if order["kind"] == "rehearse":
                turn = Turn(run, order)
                turn.rehearse()
                return turn.reply()
            if not run.epoch:
                return fixes.proposals(run.job(order))
            return dict(run.epoch.timed("open", fixes.proposals, run.job(order)))
        except Exception as error:
            return failure(error)
