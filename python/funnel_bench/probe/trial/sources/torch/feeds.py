"""Feeds from copies of a DataLoader, which read one stream of indexes: none is lost or repeated."""

from __future__ import annotations

import itertools
import sys
import time
from typing import TYPE_CHECKING, Any

from .... import fixes
from ....data_loaders import copy_of, stop_workers
from ....fixes.proposal import sample_indexes
from ...feed import Feed

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ....batches import Epoch
    from ....fixes.proposal import Settings

ARGUMENTS = {
    "num_workers": int,
    "prefetch_factor": int,
    "persistent_workers": bool,
    "pin_memory": bool,
}
EPOCH_END = object()
# Under "feed": the one that answers for the loop's own iterator.
IN_LOOP: dict[str, LoaderFeed] = {}


def copy_with(loader: Any, settings: Settings, **changes: Any) -> Any:
    arguments = {name: kind(settings[name]) for name, kind in ARGUMENTS.items() if name in settings}
    # With no origin, it is not taken for the loop's own.
    changes = {**arguments, **changes, "_funnel_origin": None}
    return copy_of(loader, sys.modules["torch"].utils.data.DataLoader, **changes)


def sampler_key(loader: Any) -> str:
    return "sampler" if loader.batch_sampler is None else "batch_sampler"


class LoaderFeed(Feed):
    """Over a stream, where each change of settings begins a new pass."""

    def __init__(self, loader: Any) -> None:
        super().__init__(loader.dataset, lambda settings, _: iter(self.copy_for(settings)))
        self.loader = loader
        self.copy: Any = None
        # In the loop: its key, and the iterator that it reads.
        self.key = ""
        self.iterator: Any = None

    def changes_of_sampler(self) -> dict[str, Any]:
        return {}

    def copy_for(self, settings: Settings) -> Any:
        """Kept from epoch to epoch, as its workers may be."""
        if self.copy is None:
            self.copy = copy_with(self.loader, settings, **self.changes_of_sampler())
        return self.copy

    def end_pass(self) -> None:
        super().end_pass()
        copy, self.copy = self.copy, None
        stop_workers(getattr(copy, "_iterator", None))

    def enter_loop(self, key: str, iterator: Any) -> None:
        self.key, self.iterator, IN_LOOP["feed"] = key, iterator, self
        stop_workers(iterator)
        # Or the script's next pass over it, such as an evaluation, would wake dead workers.
        self.loader._iterator = None

    def is_between_epochs(self) -> bool:
        return self.batches is None

    def serves(self, epoch: Epoch, loader: Any) -> bool:
        is_remade = getattr(loader, "_funnel_origin", None) == self.loader._funnel_origin
        is_same = loader is self.loader or (is_remade and self.is_between_epochs())
        return epoch.key == self.key and is_same

    def take_over(self, loader: Any, iterator: Any) -> None:
        """The loop begins an epoch, perhaps with a loader that it has made anew."""
        if loader is not self.loader or self.batches is not None:
            self.close()
        self.loader, self.dataset, self.iterator = loader, loader.dataset, iterator

    def begin_epoch(self, epoch: Epoch) -> None:
        """That shows when the DataLoader itself is opened, which some wrappers do only once."""

    def pull(self, epoch: Epoch, own: Callable[[], Any]) -> Any:
        return own()


class Indexes:
    """The sampler of a copy."""

    def __init__(self, feed: IndexedFeed) -> None:
        self.feed = feed

    def __iter__(self) -> Iterator[Any]:
        feed = self.feed
        feed.indexes, ahead = itertools.tee(feed.indexes)
        if "prefetch_epochs" in feed.wanted:
            ahead = (index for index in ahead if index is not EPOCH_END)
        ahead = itertools.takewhile(lambda index: index is not EPOCH_END, ahead)
        if not fixes.needs_sample(feed.wanted):
            return ahead
        sample = itertools.cycle(sample_indexes(len(feed.dataset)))
        return (list(itertools.islice(sample, len(index))) for index in ahead)


class IndexedFeed(LoaderFeed):
    def __init__(self, loader: Any) -> None:
        super().__init__(loader)
        # Those that it has not yet given a batch for.
        self.indexes = self.epochs()
        self.has_begun_epoch = False

    def epochs(self) -> Iterator[Any]:
        while True:
            yield from self.loader._index_sampler
            yield EPOCH_END

    def changes_of_sampler(self) -> dict[str, Any]:
        return {sampler_key(self.loader): Indexes(self)}

    def skip_ahead(self) -> None:
        """Or it would read what the loop has just read, or is about to, from the page cache."""
        sampler, end = self.loader._index_sampler, time.monotonic() + 0.1
        try:
            skipped = len(sampler) // 2 if len(sampler) > 1000 else 0
        except TypeError:
            return
        for _ in itertools.islice(self.indexes, skipped):
            if time.monotonic() > end:
                return

    def enter_loop(self, key: str, iterator: Any) -> None:
        own = [*iterator._funnel_issued], iterator._sampler_iter, [EPOCH_END]
        self.indexes, self.has_begun_epoch = itertools.chain(*own, self.epochs()), True
        super().enter_loop(key, iterator)

    def is_at_end(self) -> bool:
        self.indexes, ahead = itertools.tee(self.indexes)
        return next(ahead) is EPOCH_END

    def is_between_epochs(self) -> bool:
        return not self.has_begun_epoch or self.is_at_end()

    def end_epoch(self) -> None:
        next(self.indexes)
        self.has_begun_epoch = False
        if self.batches is not None and "prefetch_epochs" not in (self.settings or {}):
            # This ends its workers, unless they are to stay.
            next(self.batches, None)
            self.batches = None

    def take_over(self, loader: Any, iterator: Any) -> None:
        if self.has_begun_epoch and self.is_at_end():
            self.end_epoch()
        if self.has_begun_epoch or loader is not self.loader:
            self.close()
            self.indexes, self.has_begun_epoch = self.epochs(), False
        self.loader, self.dataset, self.iterator = loader, loader.dataset, iterator

    def next(self) -> Any:
        if self.is_at_end():
            self.end_epoch()
            raise StopIteration
        self.switch()
        if self.batches is None:
            self.batches = iter(self.copy_for(self.wanted))
        self.has_begun_epoch = True
        self.given += 1
        next(self.indexes)
        return next(self.batches)
