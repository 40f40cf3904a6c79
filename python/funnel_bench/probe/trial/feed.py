"""Gives a loader's batches, made with whichever settings are wanted at the moment."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from .. import fixes
from ..data_loaders import stop_workers

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..batches import Epoch
    from ..fixes.proposal import Settings


class Feed:
    def __init__(
        self, dataset: Any, start: Callable[[Settings, int], Iterator[Any]], place: int = 0
    ) -> None:
        """`start` begins a pass. It goes on from the given place in the epoch, if it can."""
        self.dataset, self.start, self.place = dataset, start, place
        self.given = 0
        self.wanted: Settings = {}
        self.settings: Settings | None = None
        self.batches: Iterator[Any] | None = None
        self.changes = ExitStack()

    def end_pass(self) -> None:
        batches, self.batches = self.batches, None
        stop_workers(batches)
        getattr(batches, "close", int)()

    def close(self) -> None:
        """It can be used again."""
        self.end_pass()
        self.changes.close()
        self.settings = None

    def switch(self) -> None:
        if self.settings is not self.wanted:
            self.close()
            self.changes.enter_context(fixes.applied(self.wanted, self.dataset))
            self.settings = self.wanted

    def begin_epoch(self, epoch: Epoch) -> None:
        self.end_pass()
        self.place = 0

    def next(self) -> Any:
        self.switch()
        if self.batches is None:
            self.batches = self.start(self.wanted, self.place)
        try:
            batch = next(self.batches)
        except StopIteration:
            self.batches, self.place = None, 0
            raise
        self.place += 1
        self.given += 1
        return batch

    def pull(self, epoch: Epoch, own: Callable[[], Any]) -> Any:
        """For the loop, in place of its own loader's next batch."""
        return epoch.timed("batch", self.next)
