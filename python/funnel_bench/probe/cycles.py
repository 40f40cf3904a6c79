"""Keeps a loader in sight when itertools.cycle repeats its batches from memory.

A cycle lets go of its iterator after one pass, and the later batches would go uncounted. So it is
given an iterator that does the repeating itself, with the batches that the cycle has kept.
"""

from __future__ import annotations

import gc
from itertools import cycle

from . import stacks
from .recorder import RECORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .batches import Epoch

# The keys of loaders that only share a line with a cycle. A search takes a pass over the heap.
NOT_CYCLED: set[str] = set()


def line_names_cycle() -> bool:
    frame = next(stacks.callers())
    names = [n for n in frame.f_code.co_names if n == "cycle" or frame.f_globals.get(n) is cycle]
    if not names:
        return False
    from linecache import getline

    line = getline(frame.f_code.co_filename, frame.f_lineno)
    return not line or any(name in line for name in names)


def list_kept_for(iterator: Any, candidates: Callable[[], list[Any]]) -> list[Any] | None:
    for parts in (gc.get_referents(each) for each in candidates() if type(each) is cycle):
        if any(part is iterator for part in parts):
            return next(part for part in parts if type(part) is list)
    return None


class Repeater:
    def __init__(self, epoch: Epoch, iterator: Any) -> None:
        self._epoch, self._iterator = epoch, iterator
        # The items of each batch of the first pass.
        self._sizes: list[int] = []
        # The cycle's own list of batches.
        self._kept: list[Any] | None = None
        self._repeats = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_iterator"), name)

    def __len__(self) -> int:
        return len(self._iterator)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Repeater:
        return self

    def __next__(self) -> Any:
        if self._iterator is not None:
            if not self._sizes:
                # A cycle that was just made is among the collector's few young objects.
                self._search(lambda: gc.get_objects(0) + gc.get_objects(1))
            try:
                batch = next(self._iterator)
            except StopIteration:
                if not self._is_cycled():
                    raise
                self._iterator = None
            else:
                self._sizes.append(self._epoch.items)
                return batch
        try:
            return self._epoch.take(self._repeat)
        except StopIteration:
            # A trial's loader has ended its pass, and begins another.
            return self._epoch.take(self._repeat)

    def _repeat(self) -> Any:
        assert self._kept
        # The cycle goes on adding each batch that it is given.
        del self._kept[len(self._sizes) :]
        place = self._repeats % len(self._sizes)
        self._repeats += 1
        self._epoch.sizes.clear()
        self._epoch.sizes.append(self._sizes[place])
        return self._kept[place]

    def _search(self, candidates: Callable[[], list[Any]]) -> None:
        if self._kept is None and self._epoch.key not in NOT_CYCLED:
            self._kept = RECORDER.safely(self._epoch.framework, list_kept_for, self, candidates)

    def _is_cycled(self) -> bool:
        self._search(lambda: gc.get_referrers(self))
        if self._kept is None:
            NOT_CYCLED.add(self._epoch.key)
        # With another length, something else has taken batches too.
        return self._kept is not None and len(self._kept) == len(self._sizes) > 0


def kept_in_sight(epoch: Epoch, iterator: Any) -> Any:
    """What a loader's __iter__ should give in place of the iterator."""
    may_be_cycled = RECORDER.safely(epoch.framework, line_names_cycle)
    return Repeater(epoch, iterator) if may_be_cycled else iterator
