"""Keeps loaders in sight when itertools.cycle repeats their batches from memory.

A cycle lets go of its iterator after one pass, and the later batches would go uncounted. So it is
given one that notes the batches behind each item, whatever lies between it and the loaders: a zip,
an enumerate or a generator. If there were any, that iterator does the repeating, and counts them.
"""

from __future__ import annotations

import itertools
import sys
from _thread import get_ident

from .patching import UNDO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from .batches import Epoch

ORIGINAL: Any = itertools.cycle
# By thread: the cycles that are getting an item of their first pass.
LISTENING: dict[int, tuple[Repeater, ...]] = {}


def note_made(epoch: Epoch) -> None:
    for repeater in LISTENING.get(get_ident(), ()):
        repeater.sizes.setdefault(epoch, []).append(epoch.items)


def note_handed_over(epoch: Epoch) -> None:
    """In a trial, that may be long after the batch was made."""
    for repeater in LISTENING.get(get_ident(), ()):
        repeater.sources.setdefault(len(repeater.items), []).append(epoch)


class Repeater:
    def __init__(self, iterator: Iterator[Any]) -> None:
        self.iterator = iterator
        self.items: list[Any] = []
        # By an item's place: the pass of each batch that went into it.
        self.sources: dict[int, list[Epoch]] = {}
        # By pass: the size of each of its batches.
        self.sizes: dict[Epoch, list[int]] = {}
        # The cycle's own list, to which it adds all that it is given.
        self.saved: list[Any] = []
        self.repeats: Iterator[Any] | None = None

    def __reduce__(self) -> Any:
        return iter, (self.iterator,)

    def __iter__(self) -> Repeater:
        return self

    def __next__(self) -> Any:
        if self.repeats is None:
            try:
                return self.first_time()
            except StopIteration:
                # A zip takes a batch from one loader before it finds that another has ended.
                self.sources.pop(len(self.items), None)
                if not self.sources:
                    raise
            self.begin_repeats()
        assert self.repeats
        del self.saved[len(self.items) :]
        place, item = next(self.repeats)
        for epoch in self.sources.get(place, ()):
            self.count(epoch, item)
        return item

    def first_time(self) -> Any:
        thread = get_ident()
        outer = LISTENING.get(thread, ())
        LISTENING[thread] = (*outer, self)
        try:
            item = next(self.iterator)
        finally:
            LISTENING[thread] = outer
            if not outer:
                del LISTENING[thread]
        self.items.append(item)
        return item

    def begin_repeats(self) -> None:
        self.iterator, self.repeats = iter(()), ORIGINAL(enumerate(self.items))
        used = list(itertools.chain(*self.sources.values()))
        self.next_sizes: dict[Epoch, Iterator[int]] = {
            epoch: ORIGINAL(self.sizes.get(epoch, [0])[: used.count(epoch)]) for epoch in set(used)
        }

    def count(self, epoch: Epoch, item: Any) -> None:
        """The loop gets the cycle's own item, whatever a trial would give it."""

        def pull() -> Any:
            epoch.sizes.clear()
            epoch.sizes.append(next(self.next_sizes[epoch]))
            return item

        try:
            epoch.take(pull)
        except StopIteration:
            # A trial's loader has ended its pass, and begins another.
            epoch.take(pull)


class cycle(ORIGINAL):  # type: ignore[misc]
    __slots__ = ()
    # So that pickle finds it, also in a process without the probe.
    __module__ = "itertools"

    def __new__(cls, iterable: Iterable[Any], /) -> Any:
        if type(iterable) in (list, tuple, str, range):
            return super().__new__(cls, iterable)
        from gc import get_referents

        repeater = Repeater(iter(iterable))
        made = super().__new__(cls, repeater)
        repeater.saved = next((part for part in get_referents(made) if type(part) is list), [])
        return made


def rebind(old: Any, new: Any) -> None:
    """A notebook may have imported it already."""
    for module in (itertools, sys.modules.get("__main__")):
        names = getattr(module, "__dict__", {})
        names.update({name: new for name, value in list(names.items()) if value is old})


def install() -> None:
    rebind(ORIGINAL, cycle)
    UNDO.append(lambda: rebind(cycle, ORIGINAL))
