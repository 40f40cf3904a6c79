"""Sends a worker's batch to the loop: large tensors in reused memory, small ones in the pipe.

Only their storages travel otherwise, so types, strides and views stay as PyTorch has them.
"""

from __future__ import annotations

import ctypes
import io
import pickle
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

from . import buffers, tally

LEAST_SHARED_BYTES = 1 << 15


def small_storage(content: bytes) -> Any:
    storage = torch.UntypedStorage(len(content), device="cpu")
    ctypes.memmove(storage.data_ptr(), content, len(content))
    return storage


def borrowed_storage(loan: Any, size: int) -> Any:
    array = buffers.borrow(*loan)[:size]
    storage = torch.from_numpy(array).untyped_storage()
    # share_memory_() lets go of the array, while an earlier .numpy() still points into it.
    storage._funnel_memory = array
    return storage


def same(storage: Any) -> Any:
    return storage


def is_ordinary(tensor: Any) -> bool:
    return bool(tensor.is_cpu and tensor.layout == torch.strided and not tensor.is_nested)


class Packer(ForkingPickler):
    def __init__(self, file: Any, pool: buffers.Pool) -> None:
        super().__init__(file)
        self.pool, self.has_lent = pool, False
        # The storages that a tensor fills, and those that have been packed. By _cdata, not by
        # address: two over one numpy array may differ in size, and reach the loop as two copies.
        self.filled: set[int] = set()
        self.packed: dict[int, Any] = {}

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, torch.Tensor):
            with torch._C.DisableTorchFunctionSubclass():
                # A view of the whole dataset is better shared once, as PyTorch does.
                if is_ordinary(item) and item.nbytes >= item.untyped_storage().nbytes() > 0:
                    self.filled.add(item.untyped_storage()._cdata)
        elif type(item) is torch.UntypedStorage and not item.is_shared():
            if (key := item._cdata) in self.packed:
                return same, (self.packed[key],)
            if key in self.filled and (recipe := self.recipe_for(item.data_ptr(), item.nbytes())):
                self.packed[key] = item
                return recipe
        return NotImplemented

    def recipe_for(self, address: int, size: int) -> Any:
        if size < LEAST_SHARED_BYTES:
            return small_storage, (ctypes.string_at(address, size),)
        buffer = self.pool.at(address)
        # With other users, the dataset has kept an item, which the loop must not change.
        if not buffer or buffer.count_users() > 1 or buffer.memory[buffers.STATE] != buffers.FREE:
            if not (taken := self.pool.take(size)):
                return None
            buffer = taken[0]
            ctypes.memmove(buffer.address, address, size)
        self.has_lent = True
        return borrowed_storage, (buffer.lend(), size)


class Parcel:
    """It is the batch again once it has been pickled and read."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def __reduce__(self) -> Any:
        return pickle.loads, (self.content,)


def packed(batch: Any, pool: buffers.Pool) -> Any:
    content = io.BytesIO()
    packer = Packer(content, pool)
    try:
        packer.dump(batch)
    except Exception:  # the queue will fail on it too, and say so in its own way
        return batch
    tally.count("handed_over", number=packer.has_lent)
    return Parcel(content.getvalue())
