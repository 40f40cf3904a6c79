"""Sends a worker's batch to the loop: large tensors in reused memory, small ones in the pipe."""

from __future__ import annotations

from typing import Any

import numpy
import torch

from . import buffers, tally

LEAST_SHARED_BYTES = 1 << 15
NAMES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
DTYPES = {getattr(torch, name): name for name in NAMES}
PLAIN = (str, bytes, int, float, bool, type(None))


class Parcel:
    """It is a tensor again once it has been pickled and read."""

    def __init__(self, *recipe: Any) -> None:
        self.recipe = recipe

    def __reduce__(self) -> Any:
        return unpack, self.recipe


def unpack(loan: Any, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    is_small = isinstance(loan, bytearray)
    array = numpy.ndarray(shape, dtype, loan if is_small else buffers.borrow(*loan), 0, strides)
    tensor = torch.from_numpy(array)
    if is_small:
        return tensor.clone()
    # share_memory_() lets go of the array, while an earlier .numpy() still points into it.
    tensor.untyped_storage()._funnel_memory = array
    return tensor


def is_ordinary(tensor: Any) -> bool:
    return bool(
        tensor.dtype in DTYPES
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and not (tensor.requires_grad or tensor.is_nested or tensor.is_neg())
    )


def find_tensors(item: Any, found: list[Any]) -> bool:
    """False if it has a part that is not understood, which might hold one of the tensors too."""
    kind = type(item)
    if kind is torch.Tensor:
        found.append(item)
        return is_ordinary(item)
    if kind in (list, tuple, dict):
        return all(find_tensors(part, found) for part in (item.values() if kind is dict else item))
    return kind in PLAIN


def with_parcels(item: Any, parcels: dict[int, Parcel]) -> Any:
    kind = type(item)
    if kind is dict:
        return {key: with_parcels(part, parcels) for key, part in item.items()}
    if kind in (list, tuple):
        return kind(with_parcels(part, parcels) for part in item)
    return parcels.get(id(item), item)


def parcel_of(tensor: Any, pool: buffers.Pool) -> Parcel | None:
    size = tensor.numel() * tensor.element_size()
    is_whole = size and size == tensor.untyped_storage().nbytes() and tensor.is_contiguous()
    if not is_whole or tensor.is_shared():
        return None
    array = tensor.numpy()
    form = DTYPES[tensor.dtype], array.shape, array.strides
    if size < LEAST_SHARED_BYTES:
        return Parcel(bytearray(array.tobytes()), *form)
    buffer = pool.at(tensor.data_ptr())
    # With other users, the dataset has kept an item, which the loop must not change.
    if buffer is None or buffer.count_users() > 1 or buffer.memory[buffers.STATE] != buffers.FREE:
        if not (taken := pool.take(size)):
            return None
        buffer, flat = taken
        flat[:] = array.reshape(-1).view("uint8")
    return Parcel(buffer.lend(), *form)


def packed(batch: Any, pool: buffers.Pool) -> Any:
    tensors: list[Any] = []
    if not find_tensors(batch, tensors):
        return batch
    # Those that share their memory must still do so in the loop.
    if len({tensor.untyped_storage().data_ptr() for tensor in tensors}) < len(tensors):
        return batch
    parcels = {id(each): parcel for each in tensors if (parcel := parcel_of(each, pool))}
    if any(isinstance(parcel.recipe[0], tuple) for parcel in parcels.values()):
        tally.count("handed_over")
    return with_parcels(batch, parcels)
