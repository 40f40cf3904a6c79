"""Collects one process's events, and sends them on. targets/job/profile/messages.cpp reads them."""

from __future__ import annotations

import _socket
import _thread
import atexit
import os
import sys

# Bound now, and not the clocks that tests replace.
from time import CLOCK_MONOTONIC, clock_gettime_ns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SEND_NANOSECONDS = 250_000_000
# Keeps a message well within the size of a datagram.
MOST_EVENTS = 1000
thread_id = _thread.get_native_id


def now() -> int:
    return clock_gettime_ns(CLOCK_MONOTONIC)


def raise_if_the_jobs(error: Exception) -> None:
    """A signal's handler runs wherever Python happens to be, and what it raises is for the job."""
    trace = error.__traceback__
    while trace:
        frame, trace = trace.tb_frame, trace.tb_next
        values = list(frame.f_locals.values())
        values += [part for value in values if type(value) is tuple for part in value]
        # A handler is given the frame that it interrupted.
        is_probes = str(frame.f_globals.get("__name__")).startswith(__name__.rpartition(".")[0])
        if not is_probes and frame.f_back and any(value is frame.f_back for value in values):
            raise error


class Recorder:
    def __init__(self) -> None:
        self.reset()
        atexit.register(self.send)
        os.register_at_fork(after_in_child=self.forget_parent)

    def reset(self) -> None:
        self.address = "\0" + os.environ.get("FUNNEL_PROBE_SOCKET", "")
        self.is_on = True
        # Each is asked, before a message is sent, for the slow settings that are in force.
        self.debug_checks: dict[str, Callable[[], object]] = {}
        # Under funnel run and advise: what steps into the loop.
        self.conductor: Any = None
        # Under funnel watch --gpu-steps: told of each batch or step, with the wait for it.
        self.on_batch: Callable[[str, float | None], None] | None = None
        self.forget_parent()

    def forget_parent(self) -> None:
        # Kind, thread, key, start, end and items.
        self.events: list[tuple[str, int, str, int, int, int]] = []
        self.notes: dict[str, dict[str, Any]] = {}
        self.next_send = 0
        self.sending = _thread.allocate_lock()
        self.is_silent = self.has_lost_some = self.sends_at_exit = False

    def add(self, kind: str, key: str, start: int, end: int, items: int = 0) -> None:
        if self.is_on:
            self.events.append((kind, thread_id(), key, start, end, items))

    def note(self, topic: str, facts: dict[str, Any]) -> None:
        self.notes.setdefault(topic, {}).update(facts)

    def safely(self, package: str, action: Callable[..., Any], *arguments: Any) -> Any:
        """No fault of the probe's may reach the job."""
        try:
            return action(*arguments)
        except Exception as error:
            raise_if_the_jobs(error)
            self.note("problems", {package: True})
            return None

    def send_if_due(self, time: int) -> None:
        if time > self.next_send or len(self.events) >= MOST_EVENTS:
            self.next_send = time + SEND_NANOSECONDS
            self.send()

    def fall_silent(self) -> None:
        """What the loop does from now on is not its own pace."""
        self.send()
        self.is_silent = True

    def send(self) -> None:
        if not self.is_on or not self.sending.acquire(False):
            return
        try:
            self.transmit()
        except Exception as error:
            self.has_lost_some = True
            raise_if_the_jobs(error)
            # Funnel has gone, or else is stopped or slow. A recording must still be ended.
            self.is_on = not isinstance(error, ConnectionError) or self.on_batch is not None
        finally:
            self.sending.release()

    def transmit(self) -> None:
        events, self.events = self.events, []
        if self.is_silent or not (events or self.notes):
            return
        from json.encoder import JSONEncoder

        if not self.sends_at_exit and (util := sys.modules.get("multiprocessing.util")):
            # A child of multiprocessing leaves without running atexit.
            util.Finalize(None, self.send, exitpriority=0)
            self.sends_at_exit = True
        for setting, is_in_force in list(self.debug_checks.items()) if events else ():
            if self.safely("debug", is_in_force):
                self.note("debug", {setting: True})
        notes, self.notes = self.notes, {}
        message = {"pid": os.getpid(), "events": events, "lost": self.has_lost_some, **notes}
        # A socket for each message, so that the job never finds a descriptor of ours.
        channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
        try:
            channel.settimeout(0.002 if self.has_lost_some else 0.2)
            channel.connect(self.address)
            channel.send(JSONEncoder(ensure_ascii=False).encode(message).encode(errors="replace"))
            self.has_lost_some = False
        except OSError:
            self.note("loops", notes.get("loops", {}))
            raise
        finally:
            channel.close()


RECORDER = Recorder()
