"""Finds out whether a DataLoader's workers split a stream between them, or each give all of it."""

from __future__ import annotations

import inspect
import random
import re
import sys
import time
from collections.abc import Callable, Sized
from contextlib import suppress
from typing import Any

from . import contents

LEAST_ITEMS, MOST_ITEMS, SECONDS = 4, 2000, 0.3
UNSHARDED = (
    "Every worker of the DataLoader gives the same stream, so all but one would only add "
    "duplicates, and one ran. To use more, split the stream by torch.utils.data.get_worker_info()."
)


class WatchedInfo:
    """Stands in for what get_worker_info gives, and notes whether the worker's id is read."""

    def __init__(self, info: Any) -> None:
        self.info, self.was_asked = info, False

    def __getattr__(self, name: str) -> Any:
        self.was_asked = self.was_asked or name == "id"
        return getattr(self.info, name)


class Witness:
    """In each worker of a trial loader: gives a digest for each item, and what it was read from."""

    def __init__(self, own_start: Callable[[int], None] | None, same_seeds: bool) -> None:
        self.own_start, self.same_seeds = own_start, same_seeds
        self.opened: list[str] = []

    def start(self, worker: int) -> None:
        torch = sys.modules["torch"]
        state = torch.utils.data._utils.worker
        self.worker = worker
        state._worker_info = self.info = WatchedInfo(state._worker_info)
        if self.own_start:
            self.own_start(worker)
        if self.same_seeds:
            random.seed(0)
            # NumPy's default_rng() takes its seed from there.
            vars(random)["_urandom"] = bytes
            torch.manual_seed(0)
            if "numpy" in sys.modules:
                sys.modules["numpy"].random.seed(0)
        sys.addaudithook(self.note_event)

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            self.opened.append(str(arguments[1]))
        elif event == "urllib.Request" or (event == "open" and arguments[1] == "r"):
            name = str(arguments[0])
            if not name.isdigit() and not name.endswith((".py", ".pyc")):
                self.opened.append(name)

    def describe(self, item: Any) -> tuple[int, str, str, bool]:
        opened, self.opened = self.opened, []
        knows_its_id = self.info.was_asked or self.own_start is not None
        return self.worker, contents.digest(item), "\n".join(opened), knows_its_id


class Trial:
    """The first items of each worker."""

    def __init__(self, loader: Any, same_seeds: bool) -> None:
        witness = Witness(loader.worker_init_fn, same_seeds)
        self.items: list[list[str]] = [[] for _ in range(loader.num_workers)]
        self.opened: list[list[str]] = [[] for _ in range(loader.num_workers)]
        self.knows_its_id = self.has_ended = False
        trial = sys.modules["torch"].utils.data.DataLoader(
            loader.dataset,
            batch_size=None,
            num_workers=loader.num_workers,
            collate_fn=witness.describe,
            worker_init_fn=witness.start,
            multiprocessing_context=loader.multiprocessing_context,
        )
        items = trial._get_iterator()
        try:
            self._take(items)
        finally:
            items._shutdown_workers()

    def _take(self, items: Any) -> None:
        end = 0.0
        for count, (worker, digest, opened, knows_its_id) in enumerate(items, 1):
            self.items[worker].append(digest)
            self.opened[worker].append(opened)
            self.knows_its_id = self.knows_its_id or knows_its_id
            end = end or time.monotonic() + SECONDS
            each = count // len(self.items)
            if each >= (LEAST_ITEMS if time.monotonic() > end else MOST_ITEMS):
                return
        self.has_ended = True

    def shows_duplicates(self) -> bool:
        return any(self._repeats_the_first(worker) for worker in range(1, len(self.items)))

    def _repeats_the_first(self, worker: int) -> bool:
        count = min(len(self.items[0]), len(self.items[worker]))
        first, other = self.items[0][:count], self.items[worker][:count]
        if count == 0:
            return False
        # Shards may be copies of each other.
        if self.knows_its_id and set(self.opened[0][:count]) != set(self.opened[worker][:count]):
            return False
        # Items that repeat within a worker, such as stand-ins of zeros, are alike in any split.
        if min(len(set(first)), len(set(other))) < max(count, 2):
            return first == other and not self.knows_its_id
        # Each worker may shuffle. Had chance made a dozen pairs, some would lie within a worker.
        return len(set(first) & set(other)) >= min(12, count)


def is_one_pass(dataset: Any, has_ended: bool) -> bool:
    """As against a stream that may draw its items at random, where equal seeds prove nothing."""
    iterate = type(dataset).__iter__
    with suppress(OSError, TypeError):
        source = inspect.getsource(iterate)
        if re.search(r"\bwhile\b|\bfor _ in\b|\b(count|cycle|repeat)\(", source):
            return False
        if inspect.isgeneratorfunction(iterate) and "yield from" not in source:
            return True
    return has_ended or isinstance(dataset, Sized)


def is_unsharded(loader: Any) -> bool:
    """With the same seeds, shuffling and augmentation cannot make duplicates look different."""
    seeded = Trial(loader, same_seeds=True)
    return seeded.shows_duplicates() and (
        is_one_pass(loader.dataset, seeded.has_ended)
        or Trial(loader, same_seeds=False).shows_duplicates()
    )


class Guard:
    """Leaves one worker to each DataLoader whose workers would give duplicates."""

    def __init__(self) -> None:
        self.has_acted = False
        # By the dataset's class, since a function may make a new loader for every epoch.
        self._unsharded: dict[type, bool] = {}
        data = sys.modules.get("torch.utils.data")
        if data is None:
            return
        self._stream_type = data.IterableDataset
        iterate = data.DataLoader.__iter__

        def checked(loader: Any) -> Any:
            self.check(loader)
            return iterate(loader)

        # For loaders inside others, such as a WebLoader's.
        data.DataLoader.__iter__ = checked

    def check(self, loader: Any) -> None:
        if loader.num_workers < 2 or not isinstance(loader.dataset, self._stream_type):
            return
        kind = type(loader.dataset)
        if kind not in self._unsharded:
            self._unsharded[kind] = is_unsharded(loader)
        if self._unsharded[kind]:
            loader.num_workers = 1
            self.has_acted = True
