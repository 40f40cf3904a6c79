"""A worker's timed calls."""

from __future__ import annotations

from resource import RUSAGE_CHILDREN, RUSAGE_THREAD, getrusage
from time import perf_counter_ns, process_time_ns, thread_time_ns
from typing import Any

from . import fields, values
from .channel import NOTHING, Format, as_json, pack_reply, unpack_call
from .errors import BadValue
from .gpu import Waiter
from .memory import Area, Batches
from .parts import CLOCK
from .roles import Dataset, Model, Role, Transform

# A DataLoader's worker frees a batch's items together. Freeing each at once would shrink the heap,
# and the next item would pay to grow it again.
KEPT_ITEMS = 16


def cpu_ns() -> int:
    """Of all this process's threads, and of the programs that it has run."""
    children = getrusage(RUSAGE_CHILDREN)
    return process_time_ns() + int((children.ru_utime + children.ru_stime) * 1e9)


class Calls:
    def __init__(self, role: Role, inbox: int, outbox: int) -> None:
        self._role = role
        self._gives_image = role.settings["gives"] == "image"
        self._inbox, self._outbox = Area(inbox), Area(outbox)
        self._batches = Batches()
        self._waiter = Waiter()
        self._kept: list[Any] = []
        self._owes_caveat = isinstance(role, Dataset)

    def __call__(self, message: bytes, fds: list[int]) -> bytes:
        sleeps, start, busy = getrusage(RUSAGE_THREAD).ru_nvcsw, perf_counter_ns(), thread_time_ns()
        index, offset, size, taken = unpack_call(message)
        extras: dict[str, Any] = {}
        if isinstance(self._role, Model):
            own = self._step(self._role, self._batches.view(fds[0], offset, size), taken)
            label, given, extras["facts"] = -1, NOTHING, self._waiter.facts
        else:
            own, result = self._item(index, size, taken)
            data, label = values.split(result)
            given = NOTHING if data is None else values.write(data, self._outbox, self._gives_image)
            if self._owes_caveat and data is not None:
                self._owes_caveat, extras["caveat"] = False, fields.caveat_for(result)
        if CLOCK.seconds:
            extras["parts"] = CLOCK.take()
        # A thread that never slept was kept from a core for all the time that it did not run.
        absent = (busy - thread_time_ns()) + (perf_counter_ns() - start)
        slept = getrusage(RUSAGE_THREAD).ru_nvcsw != sleeps
        reply = pack_reply(own, 0 if slept else absent, cpu_ns(), label, given)
        return reply + as_json(extras) if extras else reply

    def _item(self, index: int, size: int, taken: Format) -> tuple[int, Any]:
        """The nanoseconds in the user's code, and what it gave."""
        role = self._role
        if isinstance(role, Transform):
            item = values.read(self._inbox.view(size), taken, role.input)
            start = perf_counter_ns()
            result = role(item)
        else:
            assert isinstance(role, Dataset)
            start = perf_counter_ns()
            if len(self._kept) == KEPT_ITEMS:
                self._kept.clear()
            result = role.items[index]
            self._kept.append(result)
        return perf_counter_ns() - start, result

    def _step(self, model: Model, view: memoryview, taken: Format) -> int:
        is_tensor = model.input == "tensor"
        # Only a tensor can tell afterwards whether it was written to.
        view = view if is_tensor else view.toreadonly()
        given = [values.read(view, taken, model.input)]
        if model.takes_labels:
            count = taken[1][0]
            labels = self._inbox.view(8 * count)
            given.append(values.read(labels, ("int64", [count], ""), model.input))
        start = perf_counter_ns()
        try:
            self._waiter.wait_for(model(*given))
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            raise BadValue(f"{error}. A model's batch is borrowed: change a copy.") from None
        own = perf_counter_ns() - start
        if is_tensor and (given[0].is_inference() or given[0]._version > 0):
            self._batches.forget_last()
        return own
