"""Finds the loop's DataLoader, and lets a feed answer in its place, beneath whatever wraps it."""

from __future__ import annotations

import os
import sys
from collections import deque
from contextlib import ExitStack
from typing import Any

from .... import batches, fixes
from ....data_loaders import copy_of
from ....patching import replace
from ....recorder import RECORDER, thread_id
from ... import stopping
from . import feeds, same_items
from .source import DataLoaderSource

# The threads that are in a call of one of PyTorch's iterators.
PULLING: set[int] = set()
os.register_at_fork(after_in_child=PULLING.clear)
IN_SPAWNED_WORKER = ExitStack()


def wrap_iter(original: Any) -> Any:
    def __iter__(loader: Any) -> Any:
        feed, epoch = feeds.IN_LOOP.get("feed"), batches.ACTIVE.get(thread_id())
        if not (feed and epoch and thread_id() not in PULLING and feed.serves(epoch, loader)):
            return original(loader)
        # It starts no workers, and is never read.
        iterator = original(
            copy_of(loader, sys.modules["torch"].utils.data.DataLoader, num_workers=0)
        )
        feed.take_over(loader, iterator)
        return iterator

    return __iter__


def wrap_iterator_init(original: Any) -> Any:
    def __init__(iterator: Any, loader: Any, *arguments: Any, **keys: Any) -> None:
        iterator._funnel_loader = loader if getattr(loader, "_funnel_origin", None) else None
        # What it has asked its workers for, and not yet given to the loop.
        iterator._funnel_issued = deque()
        stopping.ITERATORS.add(iterator)
        original(iterator, loader, *arguments, **keys)

    return __init__


def wrap_reset(original: Any) -> Any:
    def _reset(iterator: Any, *arguments: Any, **keys: Any) -> Any:
        iterator._funnel_issued = deque()
        return original(iterator, *arguments, **keys)

    return _reset


def wrap_next_index(original: Any) -> Any:
    def _next_index(iterator: Any) -> Any:
        index = original(iterator)
        iterator._funnel_issued.append(index)
        return index

    return _next_index


def wrap_next(original: Any) -> Any:
    def __next__(iterator: Any) -> Any:
        thread = thread_id()
        if thread in PULLING or not hasattr(iterator, "_funnel_issued"):
            return original(iterator)
        epoch, feed = batches.ACTIVE.get(thread), feeds.IN_LOOP.get("feed")
        if epoch and epoch.loader is None and iterator._funnel_loader is not None:
            epoch.loader = RECORDER.safely("torch", DataLoaderSource, iterator)
        PULLING.add(thread)
        try:
            return feed.next() if feed and iterator is feed.iterator else original(iterator)
        finally:
            PULLING.discard(thread)
            if iterator._funnel_issued:
                iterator._funnel_issued.popleft()

    return __next__


def wrap_fetch(original: Any) -> Any:
    def fetch(fetcher: Any, index: Any) -> Any:
        config = batches.process_config()
        key, settings = config.get(fixes.SETTINGS_KEY, (None, None))
        if settings and not fixes.IN_FORCE and key == config.get(batches.LOADER_KEY):
            IN_SPAWNED_WORKER.enter_context(fixes.applied(settings, fetcher.dataset))
        same_items.seed_if_checking(index)
        return original(fetcher, index)

    return fetch


def install(module: Any) -> None:
    replace(module.DataLoader, "__iter__", wrap_iter)
    replace(module._BaseDataLoaderIter, "__init__", wrap_iterator_init)
    replace(module._BaseDataLoaderIter, "_reset", wrap_reset)
    replace(module._BaseDataLoaderIter, "_next_index", wrap_next_index)
    replace(module._BaseDataLoaderIter, "__next__", wrap_next)
    replace(module._utils.fetch._MapDatasetFetcher, "fetch", wrap_fetch)
