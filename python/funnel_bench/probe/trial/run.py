"""The training loop, as the orders see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import sources
from .alone import Buffer
from .sources.base import Source

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..batches import Epoch
    from .feed import Feed
    from .loops import Loop


class Run:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        # The steps so far, and those of this epoch.
        self.step = self.place = 0
        self.epoch: Epoch | None = None
        # Gives the loop's next batch. None if the loop can only be watched.
        self.pull: Callable[[], Any] | None = None
        self.buffer = Buffer()
        # Once a turn has put it in the place of the job's own loader.
        self.feed: Feed | None = None
        self.described: Source | None = None

    def enter(self, epoch: Epoch | None, pull: Callable[[], Any] | None) -> None:
        self.pull = pull
        if epoch is not self.epoch:
            self.epoch, self.place, self.buffer = epoch, 0, Buffer()
            if self.feed and epoch:
                self.feed.begin_epoch(epoch)
            else:
                self.described = None

    @property
    def source(self) -> Source:
        """The kind of loader shows only once it has given a batch."""
        loader = self.epoch.loader if self.epoch and self.pull else None
        if self.described is None and loader is not None:
            self.described = sources.source_of(loader)
        return self.described or Source(self.epoch.facts if self.epoch else {})
