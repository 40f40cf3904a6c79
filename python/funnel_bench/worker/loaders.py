"""A source of whole batches: a DataLoader, with its own workers, or any other iterable."""

from __future__ import annotations

import itertools
import multiprocessing
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any

from funnel_probe import data_loaders, sharding, usage

from . import fields, values
from .errors import BadInput

if TYPE_CHECKING:
    from collections.abc import Callable

# Of a loader that does not say how far it works ahead.
MOST_AHEAD = 16


def kinds_of(value: Any) -> set[str]:
    return {each.__name__ for each in type(value).__mro__}


def is_loader(value: Any) -> bool:
    is_one_value = isinstance(value, (str, bytes, dict)) or values.is_data(value)
    return gives_items(value) or (isinstance(value, Iterable) and not is_one_value)


def is_data_loader(value: Any) -> bool:
    return values.is_instance(value, "torch.utils.data", "DataLoader")


def gives_items(value: Any) -> bool:
    """WebDataset's wrapper of a DataLoader is an IterableDataset too."""
    return "IterableDataset" in kinds_of(value) and "WebLoader" not in kinds_of(value)


def count_of(batch: Any) -> int:
    """A guess, for a loader that does not say: the length of its first array or list."""
    data = values.split(batch)[0]
    if isinstance(data, str) and isinstance(batch, (list, tuple)) and isinstance(batch[0], str):
        return len(batch)
    if isinstance(data, str):
        return next(
            (
                len(value)
                for value in (batch.values() if hasattr(batch, "values") else batch)
                if isinstance(value, (list, tuple))
            ),
            1,
        )
    shape = getattr(data, "shape", None)
    if shape is not None and not callable(shape) and len(shape) > 0:
        return int(shape[0])
    return len(data) if isinstance(data, Sized) else 1


class Counted:
    """A collate_fn that also gives the number of items, which a packed batch does not show."""

    def __init__(self, collate: Callable[[Any], Any], size: int | None) -> None:
        self.collate, self.size = collate, size

    def __call__(self, items: Any) -> tuple[int | None, Any]:
        return len(items) if isinstance(items, list) else self.size, self.collate(items)


def swept(given: Any, batch_size: int, workers: int) -> Any:
    """A copy of the DataLoader, with the sweep's sizes."""
    data = sys.modules["torch"].utils.data
    changes: dict[str, Any] = {"num_workers": workers}
    sampler, size = given.batch_sampler, given.batch_size
    if type(sampler) is data.BatchSampler:
        changes["batch_sampler"] = data.BatchSampler(sampler.sampler, batch_size, sampler.drop_last)
        changes["batch_size"] = size = batch_size
    if sampler is not None:
        changes["collate_fn"] = Counted(given.collate_fn, size)
    return data_loaders.copy_of(given, type(given), **changes)


class Loader:
    """Gives batches without end, each with its number of items."""

    def __init__(self, make: Callable[[], Any], sweep: dict[str, int]) -> None:
        self._make, self._sweep = make, sweep
        self._source = make()
        if gives_items(self._source) and "torch" in sys.modules:
            self._source = sys.modules["torch"].utils.data.DataLoader(
                self._source, collate_fn=fields.collated
            )
        if "torch" in sys.modules:
            # A spawned worker must find this package.
            sys.path.append(str(Path(__file__).parent.parent))
        self._guard = sharding.Guard()
        self.has_workers = is_data_loader(self._source)
        self._is_counted = self.has_workers and self._source.batch_sampler is not None
        if self.has_workers:
            self._source = swept(self._source, sweep["batch_size"], sweep["workers"])
            self._guard.check(self._source)
        self._batches: Iterator[Any] = iter(())
        self._epochs = 0
        self._mean_seconds = 0.0
        self._children = usage.ChildrensCpu()
        self._reported_children: list[int | None] = []

    def _start_epoch(self) -> None:
        if self._epochs > 0 and isinstance(self._source, Iterator):
            self._source = self._make()
        self._epochs += 1
        self._batches = items = iter(self._source)
        if gives_items(self._source):
            self._batches = iter(
                lambda: list(itertools.islice(items, self._sweep["batch_size"])), []
            )

    def next(self) -> tuple[int, Any]:
        start = time.perf_counter()
        try:
            batch = next(self._batches)
        except StopIteration:
            self._start_epoch()
            try:
                batch = next(self._batches)
            except StopIteration:
                hint = " Name a function that makes it, so that it can start again." * (
                    self._epochs > 1
                )
                raise BadInput(f"the loader gave no batch.{hint}") from None
        self._mean_seconds += (time.perf_counter() - start - self._mean_seconds) / 8
        count, batch = batch if self._is_counted else (None, batch)
        return count or (len(batch) if gives_items(self._source) else count_of(batch)), batch

    def report_duplicates(self, extras: dict[str, Any]) -> None:
        if self._guard.has_acted:
            self._guard.has_acted = False
            extras.setdefault("warnings", {})["unsharded_stream"] = sharding.UNSHARDED
            extras.setdefault("facts", {})["workers_used"] = "1"

    def report_children(self, extras: dict[str, Any]) -> None:
        """For the sampler, whenever there are new ones."""
        pids = [child.pid for child in multiprocessing.active_children()]
        if pids != self._reported_children:
            self._reported_children = extras["children"] = pids

    def drop_what_is_ahead(self) -> None:
        """Batches that were made during a pause would come for free."""
        if self.has_workers:
            for _ in range(data_loaders.batches_ahead(self._source)):
                self.next()
            return
        for _ in range(MOST_AHEAD):
            usual, start = self._mean_seconds, time.perf_counter()
            self.next()
            if time.perf_counter() - start > usual / 2:
                return
            self._mean_seconds = usual

    def workers_cpu_ns(self) -> int:
        return int(1e9 * self._children.seconds())

    def stop(self) -> None:
        data_loaders.stop_workers(self._batches)
