"""A worker's timed calls."""

from __future__ import annotations

from itertools import accumulate
from resource import RUSAGE_CHILDREN, RUSAGE_THREAD, getrusage
from time import perf_counter_ns, process_time_ns, thread_time_ns
from typing import Any

from . import fields, values
from .channel import NOTHING, Format, as_json, pack_reply, unpack_call
from .errors import BadValue
from .gpu import Waiter
from .loaders import Loader
from .memory import Area, Batches
from .outputs import Outputs
from .parts import CLOCK
from .roles import Dataset, Model, Role, Transform

# A DataLoader's worker frees a batch's items together. Freeing each at once would shrink the heap,
# and the next item would pay to grow it again.
KEPT_ITEMS = 16


class Calls:
    def __init__(self, role: Role, start: dict[str, Any], inbox: int, outbox: int) -> None:
        self._role = role
        self._inbox = Area(inbox)
        self._outputs = Outputs(Area(outbox), role.settings["gives"] == "image", start)
        self._batches = Batches()
        self._waiter = Waiter()
        self._kept: list[Any] = []
        self.loader: Loader | None = None
        if isinstance(role, Dataset) and role.gives_batches:
            self.loader = Loader(role.loader_maker(start["sweep"]), start["sweep"])

    def cpu_ns(self) -> int:
        """Of all this process's threads, and of the programs that it has run."""
        if self.loader:
            return process_time_ns() + self.loader.workers_cpu_ns()
        children = getrusage(RUSAGE_CHILDREN)
        return process_time_ns() + int((children.ru_utime + children.ru_stime) * 1e9)

    def __call__(self, message: bytes, fds: list[int]) -> bytes:
        sleeps, start, busy = getrusage(RUSAGE_THREAD).ru_nvcsw, perf_counter_ns(), thread_time_ns()
        index, offset, size, attached, taken = unpack_call(message)
        role = self._role
        extras: dict[str, Any] = {}
        if isinstance(role, Model):
            view = self._batches.view(fds[0], offset, size) if fds else None
            own = self._step(role, view, attached, taken)
            given, label, attached, extras["facts"] = NOTHING, -1, 0, self._waiter.facts
        elif isinstance(role, Transform):
            item, is_text = self._input(role, size, attached, taken)
            own, result = self._timed(role, item)
            given, label, attached = self._outputs.write_item(result, False, is_text, extras)
        elif self.loader:
            own, (count, batch) = self._timed(self.loader.next)
            given, label, attached = self._outputs.write_batch(count, batch, extras)
            self.loader.report_duplicates(extras)
            self.loader.report_children(extras)
        else:
            own, result = self._timed(self._fetch, index)
            given, label, attached = self._outputs.write_item(result, True, False, extras)
        if parts := CLOCK.take():
            extras["parts"] = parts
        # A thread that never slept was kept from a core for all the time that it did not run.
        absent = (busy - thread_time_ns()) + (perf_counter_ns() - start)
        slept = getrusage(RUSAGE_THREAD).ru_nvcsw != sleeps
        reply = pack_reply((own, 0 if slept else absent, self.cpu_ns()), label, attached, given)
        return reply + as_json(extras) if extras else reply

    def _timed(self, function: Any, *arguments: Any) -> tuple[int, Any]:
        """The nanoseconds in the user's code, and what it gave. The sampler knows this name."""
        start = perf_counter_ns()
        result = function(*arguments)
        return perf_counter_ns() - start, result

    def _fetch(self, index: int) -> Any:
        assert isinstance(self._role, Dataset)
        if len(self._kept) == KEPT_ITEMS:
            self._kept.clear()
        self._kept.append(self._role.items[index])
        return self._kept[-1]

    def _input(self, role: Transform, size: int, attached: int, taken: Format) -> tuple[Any, bool]:
        """The array, or else the whole of an item that has none; and whether it is that."""
        view = self._inbox.view(size + attached)
        if attached and size == 1 and not fields.has_data(item := fields.unpacked(view[size:])[1]):
            return item, True
        return values.read(view[:size], taken, role.input), False

    def _arguments(
        self, model: Model, batch: Any, count: int, attached: int
    ) -> tuple[list[Any], Any]:
        """What the step gets by position, and as its fields."""
        inbox = self._inbox.view(16 * count + attached)
        labels = (
            [values.read(inbox[: 8 * count], ("int64", [count], ""), model.input)]
            if model.takes_labels
            else []
        )
        ends = list(accumulate([16 * count, *inbox[8 * count : 16 * count].cast("q")]))
        if ends[1] == ends[0]:
            return [batch, *labels], None
        is_batch, first = fields.unpacked(inbox[ends[0] : ends[1]])
        if is_batch:
            whole = fields.swapped(first, fields.DATA, batch)
            is_pair = model.takes_labels and isinstance(whole, (list, tuple)) and len(whole) > 1
            return list(whole[:2]) if is_pair else [whole, *labels], whole
        if fields.has_data(first) and not model.takes_fields:
            return [batch, *labels], None
        whole = fields.gathered(
            [fields.unpacked(inbox[start:end])[1] for start, end in zip(ends, ends[1:])], batch
        )
        return [batch if fields.has_data(first) else whole, *labels], whole

    def _step(self, model: Model, view: memoryview | None, attached: int, taken: Format) -> int:
        if view is None:
            # The batch is on a GPU already, where only its shape can follow it.
            start = perf_counter_ns()
            self._waiter.wait_for(model.target.on_random_batch(taken[1]))
            return perf_counter_ns() - start
        is_tensor = model.input == "tensor"
        # Only a tensor can tell afterwards whether it was written to.
        batch = values.read(view if is_tensor else view.toreadonly(), taken, model.input)
        given, whole = self._arguments(model, batch, taken[1][0], attached)
        start = perf_counter_ns()
        try:
            self._waiter.wait_for(model(*given, fields=whole))
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            raise BadValue(f"{error}. A model's batch is borrowed: change a copy.") from None
        own = perf_counter_ns() - start
        if is_tensor and (batch.is_inference() or batch._version > 0):
            self._batches.forget_last()
        return own
