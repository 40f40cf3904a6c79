"""In a DataLoader's worker, has the items written into the batch that the loop will read."""

from __future__ import annotations

import math
import os
import sys
from threading import get_ident
from typing import Any, Callable

import numpy
import torch
from torch.utils.data._utils import collate

from . import SWITCH, buffers, decoder, is_from, parcels

MOST_MISSES = 8
FETCHERS = "torch.utils.data._utils.fetch"


def getter_of(dataset: Any) -> Any:
    """The code that gives its items, if it is ImageFolder's."""
    while type(dataset) is torch.utils.data.Subset:
        dataset = dataset.dataset
    kind: Any = type(dataset)
    is_folder = kind.__module__ == "torchvision.datasets.folder" and not hasattr(
        dataset, "__getitems__"
    )
    return (
        kind.__getitem__.__code__
        if is_folder and is_from(kind.__getitem__, "torchvision")
        else None
    )


class Slots:
    """One buffer, with a place for each of a batch's items."""

    def __init__(self, taken: Any, count: int, shape: tuple[int, ...], dtype: str) -> None:
        self.buffer, self.flat = taken
        self.count, self.shape, self.dtype = count, shape, dtype
        self.item_bytes, self.used = len(self.flat) // count, 0

    def take(self) -> Any:
        self.used += 1
        flat = self.buffer.array((self.used - 1) * self.item_bytes, self.item_bytes)
        return numpy.ndarray(self.shape, self.dtype, flat)

    def are(self, items: Any) -> bool:
        address, dtype = self.buffer.address, getattr(torch, self.dtype)
        return len(items) == self.used and all(
            type(item) is torch.Tensor
            and item.data_ptr() == address + place * self.item_bytes
            and item.shape == self.shape
            and item.dtype == dtype
            and item.is_contiguous()
            and not item.requires_grad
            for place, item in enumerate(items)
        )


class Worker:
    def __init__(self, queue: Any) -> None:
        self.pool, self.thread = buffers.Pool(), get_ident()
        self.slots: Slots | None = None
        # The size of the batch in the making, if its items may go straight into it.
        self.count = 0
        # Batches in a row whose items had to be copied all the same, as after RandomErasing.
        self.misses = 0
        # The dataset's own code, if it is known to pass its transform's result on unread.
        self.trusted: Any = None
        # Each fills a slot. Python runs a third faster when no decoding comes in between.
        self.chores: list[Callable[[], object]] = []
        self.put_as_usual, queue.put = queue.put, self.put
        self.stack_as_usual = collate.default_collate_fn_map[torch.Tensor]
        if is_from(self.stack_as_usual, "torch"):
            collate.default_collate_fn_map[torch.Tensor] = self.stack

    def is_at_work(self) -> bool:
        return self is WORKER.get("this") and get_ident() == self.thread

    def fetch(self, original: Any, fetcher: Any, indexes: Any) -> Any:
        # Another function might change the batch, and then use the items.
        is_usual = fetcher.auto_collation and fetcher.collate_fn is collate.default_collate
        has_count = is_usual and self.misses < MOST_MISSES and isinstance(indexes, list)
        self.count = len(indexes) if has_count else 0
        is_ours = collate.default_collate_fn_map[torch.Tensor] == self.stack
        self.trusted = getter_of(fetcher.dataset) if has_count and is_ours else None
        try:
            return original(fetcher, indexes)
        finally:
            self.do_chores()
            self.misses += self.slots is not None
            self.count, self.slots, self.trusted = 0, None, None

    def do_chores(self) -> None:
        chores, self.chores = self.chores, []
        for chore in chores:
            chore()

    def slot_for(self, shape: tuple[int, ...], dtype: str) -> Any:
        if not self.count or get_ident() != self.thread:
            return None
        if self.slots is None:
            taken = self.pool.take(self.count * math.prod(shape) * numpy.dtype(dtype).itemsize)
            if taken is None:
                self.count = 0
                return None
            self.slots = Slots(taken, self.count, shape, dtype)
        slots = self.slots
        fits = slots.used < slots.count and slots.shape == shape and slots.dtype == dtype
        return slots.take() if fits else None

    def stack(self, items: Any, *, collate_fn_map: Any = None) -> Any:
        if not self.is_at_work():
            return self.stack_as_usual(items, collate_fn_map=collate_fn_map)
        self.do_chores()
        first = items[0]
        if (slots := self.slots) and slots.are(items):
            self.count, self.slots, self.misses = 0, None, 0
            return torch.from_numpy(
                numpy.ndarray((len(items), *slots.shape), slots.dtype, slots.flat)
            )
        size = (
            len(items) * first.nbytes
            if parcels.is_ordinary(first) and not first.is_quantized
            else 0
        )
        if size < parcels.LEAST_SHARED_BYTES or not (taken := self.pool.take(size)):
            return self.stack_as_usual(items, collate_fn_map=collate_fn_map)
        # By way of the item, so that a subclass of Tensor has its say.
        storage = torch.from_numpy(taken[1]).view(first.dtype)._typed_storage()
        return torch.stack(items, 0, out=first.new(storage).resize_(len(items), *first.shape))

    def put(self, message: Any, *arguments: Any, **keys: Any) -> Any:
        if self.is_at_work():
            message = parcels.packed(message, self.pool)
        return self.put_as_usual(message, *arguments, **keys)


# Under "this": the process as a worker, or None if it is not one.
WORKER: dict[str, Worker | None] = {}
os.register_at_fork(after_in_child=WORKER.clear)


def this_worker() -> Worker | None:
    if "this" not in WORKER:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_name != "_worker_loop":
            frame = frame.f_back
        queue = frame and frame.f_locals.get("data_queue")
        is_known = torch.__version__ >= "2.1"
        is_process = type(queue).__module__ == "multiprocessing.queues"
        WORKER["this"] = Worker(queue) if is_known and is_process else None
    return WORKER["this"]


def fetch(original: Any, fetcher: Any, indexes: Any) -> Any:
    is_worker = torch.utils.data.get_worker_info() is not None
    worker = this_worker() if is_worker and not SWITCH.is_for_images_only else None
    if worker and worker.is_at_work():
        return worker.fetch(original, fetcher, indexes)
    return original(fetcher, indexes)


def chores_for(caller: Any) -> list[Callable[[], object]] | None:
    """Where work may wait for the whole batch, if that frame's item goes straight into it."""
    worker = WORKER.get("this")
    if not (worker and caller and caller.f_code is worker.trusted and worker.is_at_work()):
        return None
    # Not if another dataset's item, or a transform, has called for it.
    above = caller.f_back
    while above.f_globals.get("__name__") == "torch.utils.data.dataset":
        above = above.f_back
    return worker.chores if above.f_globals.get("__name__") == FETCHERS else None


def place_for(shape: tuple[int, ...], dtype: str) -> Any:
    """An array for one item."""
    worker = WORKER.get("this")
    slot = worker.slot_for(shape, dtype) if worker else None
    return decoder.package().empty(shape, dtype) if slot is None else slot
