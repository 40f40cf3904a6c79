"""What the fixes know of a DataLoader."""

from __future__ import annotations

import sys
import weakref
from typing import TYPE_CHECKING, Any

from .... import loops, sharding
from ....data_loaders import batches_ahead
from ....fixes.proposal import NotTried, Unsafe, innermost, place_of
from ...control import CONTROL
from ..base import Source
from . import arguments, feeds, same_items

if TYPE_CHECKING:
    from ....batches import Epoch
    from ....fixes.proposal import Settings
    from ...feed import Feed


class DataLoaderSource(Source):
    def __init__(self, iterator: Any) -> None:
        self.loader = loader = iterator._funnel_loader
        self.dataset = loader.dataset
        name = type(innermost(self.dataset)).__name__
        super().__init__({"dataset": name, "workers": int(loader.num_workers)})
        # A reference would keep its workers alive after the loop has left it.
        self.iterator = weakref.ref(iterator)
        self.made_at, self.made_by = loader._funnel_origin
        self.is_stream = isinstance(self.dataset, sys.modules["torch"].utils.data.IterableDataset)
        is_sized = not self.is_stream and hasattr(self.dataset, "__len__")
        self.length = len(self.dataset) if is_sized else 0
        # timm and Ultralytics put an endless sampler around the usual one.
        samplers = loader.batch_sampler, getattr(loader.batch_sampler, "sampler", None)
        sizes = (getattr(sampler, "batch_size", None) for sampler in samplers)
        self.batch_size = next((size for size in sizes if isinstance(size, int)), 0)
        self.ahead = batches_ahead(loader)
        self.pinned, self.persistent = bool(loader.pin_memory), bool(loader.persistent_workers)
        # A subclass of the iterator may keep a state of its own.
        self.can_feed_loop = type(iterator).__module__.startswith("torch.")
        self.keeps_order = not self.is_stream
        self.options = tuple(feeds.ARGUMENTS)
        if not self.is_stream:
            self.options += ("prefetch_epochs", "transform")
        if not self.is_stream and loader.batch_sampler is not None:
            self.options += ("fetch_threads", "sample") if self.length else ("fetch_threads",)
        self.beside: Feed | None = None

    def description(self) -> dict[str, Any]:
        return {**super().description(), "changed_at": list(arguments.CHANGED_AT)}

    def refusal(self, arguments: dict[str, int]) -> str:
        return (
            "The script's dataset or batch sampler makes the batches, so --batch-size cannot set "
            "their size. Use the script's own option."
        ) * (arguments.get("batch_size", self.batch_size) != self.batch_size)

    def edit(self, name: str, value: object) -> str:
        # The trial had those of --threads and --batch-size too.
        given = {**CONTROL.plan["arguments"], name: value}
        if self.made_by not in loops.OPTIONS:
            typed = ", ".join(f"{key}={given[key]}" for key in given)
            maker = f"  # {self.made_by} makes it there: use its option for that"
            return f"{place_of(self.made_at)}DataLoader(..., {typed}){maker * bool(self.made_by)}"
        if not loops.OPTIONS[self.made_by](name, value):
            raise NotTried(f"{self.made_by} makes the DataLoader, and has no option for that here.")
        options = (loops.OPTIONS[self.made_by](key, given[key]) for key in given)
        return "\n".join(place_of(self.made_at) + option for option in options if option)

    def check_items(self, settings: Settings) -> None:
        workers = int(settings.get("num_workers", 0))
        if not self.is_stream:
            same_items.check(self.loader, settings)
        elif workers > 1 and sharding.is_unsharded(feeds.copy_with(self.loader, settings)):
            raise Unsafe(arguments.UNSHARDED)

    def new_feed(self) -> feeds.LoaderFeed:
        return (feeds.LoaderFeed if self.is_stream else feeds.IndexedFeed)(self.loader)

    def feed_beside_loop(self) -> Feed:
        if self.beside is None:
            self.beside = self.new_feed()
            if isinstance(self.beside, feeds.IndexedFeed):
                self.beside.skip_ahead()
        return self.beside

    def feed_in_loop(self, epoch: Epoch, place: int) -> Feed | None:
        # A wrapper that fetches ahead has let go of it by the epoch's last batch.
        if (iterator := self.iterator()) is None:
            return None
        feed = self.new_feed()
        feed.enter_loop(epoch.key, iterator)
        return feed
