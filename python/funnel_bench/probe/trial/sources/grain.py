"""Grain's MapDataset and IterDataset, which can be read again, or on a sample of their source."""

from __future__ import annotations

import copy
import itertools
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ... import fixes
from ...fixes.proposal import sample_indexes
from ...patching import replace
from ..feed import Feed
from .base import Source

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ...fixes.proposal import Settings

PATCHED: set[type] = set()


class Sample:
    """As long as the source, but with only a few of its records."""

    def __init__(self, records: Any) -> None:
        self.records, self.indexes = records, sample_indexes(len(records))
        # The first places that are read get a record each. Shuffled ones would leave some out, and
        # a fix that prepares the sample would not learn of those.
        self.first: dict[int, int] = {}
        self.count = itertools.count()

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> Any:
        if len(self.first) < len(self.indexes) and index not in self.first:
            self.first[index] = next(self.count)
        return self.records[self.indexes[self.first.get(index, index) % len(self.indexes)]]


def on_sample(dataset: Any) -> Any:
    stage = copy.copy(dataset)
    stage._parents = [on_sample(parent) for parent in dataset._parents]
    if type(dataset).__name__ == "SourceMapDataset":
        stage._source = Sample(dataset._source)
    return stage


class GrainSource(Source):
    options = ("sample",)
    can_feed_loop = True

    def __init__(self, dataset: Any) -> None:
        super().__init__({"dataset": "a Grain dataset"})
        self.dataset = dataset

    @cached_property
    def sample(self) -> Any:
        return on_sample(self.dataset)

    def start(self, settings: Settings, place: int) -> Iterator[Any]:
        batches: Iterable[Any] = self.sample if fixes.needs_sample(settings) else self.dataset
        return iter(batches)

    def new_feed(self) -> Feed:
        return Feed(self.dataset, self.start)


def wrap_iter(original: Any) -> Any:
    def __iter__(dataset: Any) -> Any:
        iterator = original(dataset)
        vars(iterator)["_funnel_dataset"] = dataset
        return iterator

    return __iter__


def wrap_init(original: Any) -> Any:
    def __init__(dataset: Any, *arguments: Any, **keys: Any) -> None:
        if (kind := type(dataset)) not in PATCHED and kind.__module__.startswith("grain."):
            PATCHED.add(kind)
            replace(kind, "__iter__", wrap_iter)
        original(dataset, *arguments, **keys)

    return __init__


def source_of(dataset: Any) -> Source:
    return GrainSource(dataset)


PATCHES = {
    "grain._src.python.dataset.dataset": lambda module: replace(
        module._Dataset, "__init__", wrap_init
    )
}
