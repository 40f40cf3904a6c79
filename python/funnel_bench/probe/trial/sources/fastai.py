"""fastai's DataLoader, which reads a list of indexes that it shuffles for each epoch."""

from __future__ import annotations

import itertools
import sys
from typing import TYPE_CHECKING, Any

from ... import fixes
from ...fixes.proposal import sample_indexes
from ..feed import Feed
from .base import Source
from .torch import same_items

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ...batches import Epoch
    from ...fixes.proposal import Settings


class FastaiSource(Source):
    options = ("num_workers", "sample", "transform")
    can_feed_loop = keeps_order = True

    def __init__(self, loader: Any) -> None:
        workers = int(loader.fake_l.num_workers)
        super().__init__({"dataset": type(loader.dataset).__name__, "workers": workers})
        self.loader, self.dataset = loader, loader.dataset
        self.length, self.batch_size = int(loader.n), int(loader.bs)

    def edit(self, name: str, value: object) -> str:
        return f"dataloaders(..., {name}={value}), or the same in test_dl"

    def batches(self, settings: Settings, indexes: list[int]) -> Iterator[Any]:
        if fixes.needs_sample(settings):
            indexes = list(
                itertools.islice(itertools.cycle(sample_indexes(self.length)), len(indexes))
            )
        copy = self.loader.new(num_workers=int(settings.get("num_workers", self.workers or 0)))
        copy.get_idxs = lambda: indexes
        batches: Iterable[Any] = copy
        return iter(batches)

    def feed_from(self, indexes: list[int], place: int) -> Feed:
        def start(settings: Settings, place: int) -> Iterator[Any]:
            if place == 0:
                self.loader.randomize()
                indexes[:] = self.loader.get_idxs()
            return self.batches(settings, indexes[place * self.batch_size :])

        return Feed(self.dataset, start, place)

    def new_feed(self) -> Feed:
        return self.feed_from([], 0)

    def feed_in_loop(self, epoch: Epoch, place: int) -> Feed:
        return self.feed_from(list(vars(self.loader).get("_DataLoader__idxs", ())), place)

    def check_items(self, settings: Settings) -> None:
        data = sys.modules["torch"].utils.data
        same_items.check(data.DataLoader(Items(self.loader), 4, num_workers=self.workers), settings)


class Items:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __len__(self) -> int:
        return int(self.loader.n)

    def __getitem__(self, index: int) -> Any:
        return self.loader.do_item(index)


def source_of(loader: Any) -> Source | None:
    is_loader = hasattr(loader, "fake_l") and loader.indexed and loader.bs and loader.n
    return FastaiSource(loader) if is_loader else None
