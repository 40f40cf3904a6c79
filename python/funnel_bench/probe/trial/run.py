"""The training loop, as the orders see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from .. import fixes
from . import sources
from .alone import Buffer
from .models.search import ModelSearch
from .sources.base import Source

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..batches import Epoch
    from ..fixes.proposal import Job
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
        self.left_over: WeakKeyDictionary[Epoch, Buffer] = WeakKeyDictionary()
        # Once a turn has put it in the place of the job's own loader.
        self.feed: Feed | None = None
        self.loader: Any = None
        self.described: Source | None = None
        self.search = ModelSearch()

    def is_beside(self, epoch: Epoch) -> bool:
        """Whether that is a second loader which is opened at the same line, and read in turn."""
        return self.epoch is not None and epoch is not self.epoch and epoch.batches > 0

    def enter(self, epoch: Epoch | None, pull: Callable[[], Any] | None) -> None:
        self.pull = pull
        if epoch is not self.epoch:
            if self.epoch and self.buffer:
                self.left_over[self.epoch] = self.buffer
            self.epoch, self.place, self.buffer = epoch, 0, Buffer()
            if self.feed and epoch:
                self.feed.begin_epoch(epoch)

    def job(self, order: dict[str, Any]) -> Job:
        return fixes.job_of(self.source, self.search, order["job"])

    def is_ready_for(self, order: dict[str, Any]) -> bool:
        """False while the loop must take steps, to show the models that the order needs."""
        may_propose = order["kind"] == "propose" and not self.job(order).why_leave_model()
        if may_propose or fixes.on_model(order.get("settings", {})):
            return self.search.go_on(self.step, int(order["job"]["at_once"]))
        return True

    def drop_feed(self) -> None:
        if self.feed:
            self.feed.close()
        self.feed = None

    @property
    def source(self) -> Source:
        """A DataLoader shows only once it has given a batch. Until then the last epoch's serves."""
        loader = self.epoch.loader if self.epoch and self.pull else None
        if loader is not None and loader is not self.loader and not self.feed:
            self.loader, self.described = loader, sources.source_of(loader)
        return self.described or Source(self.epoch.facts if self.epoch else {})
