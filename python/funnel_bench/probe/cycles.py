"""Keeps loaders in sight when itertools.cycle repeats their batches from memory.

A cycle lets go of its iterator after one pass, and the later batches would go uncounted. So it is
given one that notes the batches behind each item, whatever lies between it and the loaders: a zip,
an enumerate or a generator. If there were any, that iterator does the repeating, and counts them.
"""

from __future__ import annotations

import copyreg
import itertools
import sys
from _thread import get_ident

from .patching import UNDO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .batches import Epoch

ORIGINAL: Any = itertools.cycle
# Until Python 3.14.
CAN_BE_PICKLED = "__reduce__" in vars(ORIGINAL)
# No loader can lie behind these, so they are cycled as they are.
PLAIN_ITERATORS = {
    type(iter(each))
    for each in ([0], (0,), "e", "é", range(1), {0}, {0: 0}, {0: 0}.values(), {0: 0}.items())
}
# By thread: the cycles that are getting an item of their first pass.
LISTENING: dict[int, tuple[Repeater, ...]] = {}


def note_made(epoch: Epoch) -> None:
    for repeater in LISTENING.get(get_ident(), ()):
        repeater.sizes.setdefault(epoch, []).append(epoch.items)


def note_handed_over(epoch: Epoch) -> None:
    """In a trial, that may be long after the batch was made."""
    for repeater in LISTENING.get(get_ident(), ()):
        repeater.sources.setdefault(len(repeater.saved), []).append(epoch)


class Repeater:
    def __init__(self, iterator: Iterator[Any]) -> None:
        self.iterator = iterator
        # By an item's place: the pass of each batch that went into it.
        self.sources: dict[int, list[Epoch]] = {}
        # By pass: the size of each of its batches.
        self.sizes: dict[Epoch, list[int]] = {}
        # The cycle's own list, to which it adds all that it is given. A cycle that was copied or
        # unpickled takes another list. This one then stays empty, and nothing is repeated here.
        self.saved: list[Any] = []
        # Once it repeats: the items of one pass, and the place of the latest that it gave.
        self.items: list[Any] = []
        self.place = -1

    def __iter__(self) -> Repeater:
        return self

    def __next__(self) -> Any:
        if not self.items:
            try:
                return self.first_time()
            except StopIteration:
                # A zip takes a batch from one loader before it finds that another has ended.
                self.sources.pop(len(self.saved), None)
                # Another thread may still be getting an item, which must not be left out.
                if not self.sources or any(self in each for each in LISTENING.copy().values()):
                    raise
            self.begin_repeats()
        del self.saved[len(self.items) :]
        self.place = place = next(self.places)
        for epoch in self.sources.get(place, ()):
            self.count(epoch, self.items[place])
        return self.items[place]

    def first_time(self) -> Any:
        thread = get_ident()
        outer = LISTENING.get(thread, ())
        LISTENING[thread] = (*outer, self)
        try:
            return next(self.iterator)
        finally:
            LISTENING[thread] = outer
            if not outer:
                del LISTENING[thread]

    def begin_repeats(self) -> None:
        from collections import Counter

        used = Counter(itertools.chain(*self.sources.values()))
        self.next_sizes: dict[Epoch, Iterator[int]] = {
            epoch: ORIGINAL(self.sizes.get(epoch, [0])[:count]) for epoch, count in used.items()
        }
        self.places: Iterator[int] = ORIGINAL(range(len(self.saved)))
        self.iterator, self.items = iter(()), self.saved.copy()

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


def reduce_plainly(made: Any) -> Any:
    """What pickle and copy would get without the probe."""
    kind, (iterator,), state = ORIGINAL.__reduce__(made)
    if isinstance(iterator, Repeater) and iterator.items:
        state = iterator.items.copy(), True
        iterator = iter(iterator.items[iterator.place + 1 :])
    elif isinstance(iterator, Repeater):
        iterator = iterator.iterator
    # Pickle takes only the class that has this name now. In a notebook, both have instances.
    return itertools.cycle if kind in (ORIGINAL, cycle) else kind, (iterator,), state


class cycle(ORIGINAL):  # type: ignore[misc]
    __slots__ = ()
    # So that pickle finds it, also in a process without the probe.
    __module__ = "itertools"
    __doc__ = ORIGINAL.__doc__
    if CAN_BE_PICKLED:
        __reduce__ = reduce_plainly

    # A subclass's __init__ may take keywords. Wrong arguments get the original's error.
    def __new__(cls, /, *arguments: Any, **keys: Any) -> Any:
        if len(arguments) != 1:
            return super().__new__(cls, *arguments, **keys)
        iterator = iter(arguments[0])
        if type(iterator) in PLAIN_ITERATORS:
            return super().__new__(cls, iterator, **keys)
        from gc import get_referents

        repeater = Repeater(iterator)
        made = super().__new__(cls, repeater, **keys)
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
    if CAN_BE_PICKLED:
        copyreg.pickle(ORIGINAL, reduce_plainly)
        UNDO.append(lambda: copyreg.dispatch_table.pop(ORIGINAL, None))
