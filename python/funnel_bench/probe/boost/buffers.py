"""Shared memory that a worker fills and the loop reads, again and again.

PyTorch makes new memory for each batch, and the kernel's clearing, mapping and freeing of it cost
about as much as Funnel's decoding. A buffer here is filled again only once neither side has a
tensor, an array or a view in it.
"""

from __future__ import annotations

import ctypes
import mmap
import multiprocessing.process
import os
import time
import weakref
from multiprocessing.reduction import DupFd
from typing import Any

import numpy

from . import memory

# A loop that keeps more than this of a worker's batches gets the rest from PyTorch.
MOST_BUFFERS = 16
# The first page has two flags: the state, and whether the loop has mapped the buffer.
HEAD_BYTES, STATE, IS_MAPPED = mmap.PAGESIZE, 0, 1
FREE, LENT, GONE = 0, 1, 2


class Buffer:
    """The worker's side."""

    def __init__(self, name: tuple[int, int, int], size: int) -> None:
        self.name, self.size = name, size
        self.descriptor = memory.new_file(HEAD_BYTES + size)
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self.memory = memory.mapped(self.descriptor, HEAD_BYTES + size)
        self.address = ctypes.addressof(self.memory) + HEAD_BYTES
        # Weak references to the arrays that every view is made from.
        self.arrays: list[Any] = []

    def array(self, start: int, size: int) -> Any:
        flat = numpy.frombuffer(self.memory, "uint8", size, HEAD_BYTES + start)
        self.arrays.append(weakref.ref(flat))
        return flat

    def count_users(self) -> int:
        self.arrays = [array for array in self.arrays if array() is not None]
        return len(self.arrays)

    def lend(self) -> tuple[Any, ...]:
        """Gives the arguments of borrow."""
        handle = None if self.memory[IS_MAPPED] else DupFd(self.descriptor)
        self.memory[STATE] = LENT
        return self.name, self.size, handle


class Pool:
    def __init__(self) -> None:
        self.worker = os.getpid(), time.monotonic_ns()
        self.buffers: dict[int, Buffer] = {}

    def take(self, size: int) -> tuple[Buffer, Any] | None:
        """A buffer, and the array that keeps it taken."""
        spare, is_full = [], len(self.buffers) == MOST_BUFFERS
        for number, buffer in self.buffers.items():
            state = buffer.memory[STATE]
            if state == LENT or buffer.count_users():
                continue
            # No larger, or a loop that keeps its targets would keep the images' memory.
            if state == FREE and size <= buffer.size <= 2 * size:
                return buffer, buffer.array(0, size)
            # One of quite another size is for another of the batch's tensors.
            if state == GONE or (buffer.size < size and (is_full or size <= 2 * buffer.size)):
                spare.append(number)
        number = spare[0] if spare else len(self.buffers)
        if number == MOST_BUFFERS:
            return None
        try:
            buffer = self.buffers[number] = Buffer((*self.worker, number), size)
        except (AttributeError, OSError):  # no memfd_create, or no more descriptors
            return None
        return buffer, buffer.array(0, size)

    def at(self, address: int) -> Buffer | None:
        return next((each for each in self.buffers.values() if each.address == address), None)


# The loop's side: by worker and number, the buffers that it has mapped; and those that it holds.
MAPPED: dict[tuple[int, int], dict[int, Any]] = {}
BORROWED: dict[int, tuple[tuple[int, int, int], Any]] = {}


def borrow(name: tuple[int, int, int], size: int, handle: Any) -> Any:
    """Gives an array of bytes. The buffer goes back when that and all its views are gone."""
    worker, number = name[:2], name[2]
    if worker not in MAPPED:
        MAPPED[worker] = {}
        for child in list(vars(multiprocessing.process)["_children"]):
            if getattr(child._popen, "pid", None) == worker[0]:
                weakref.finalize(child, MAPPED.pop, worker, None).atexit = False
    if handle is not None:
        descriptor = handle.detach()
        try:
            MAPPED[worker][number] = memory.mapped(descriptor, HEAD_BYTES + size)
        finally:
            os.close(descriptor)
    shared = MAPPED[worker][number]
    shared[IS_MAPPED] = 1
    flat = numpy.frombuffer(shared, "uint8", size, HEAD_BYTES)
    BORROWED[id(flat)] = name, shared
    weakref.finalize(flat, give_back, id(flat), FREE).atexit = False
    return flat


def give_back(key: int, state: int) -> None:
    if borrowed := BORROWED.pop(key, None):
        name, shared = borrowed
        if state == GONE:
            MAPPED.get(name[:2], {}).pop(name[2], None)
        shared[STATE] = state


def keep_borrowed() -> None:
    """A forked child sees the batches too, and cannot say when it has done with them."""
    for key in list(BORROWED):
        give_back(key, GONE)


def forget_parent() -> None:
    MAPPED.clear()
    BORROWED.clear()


os.register_at_fork(before=keep_borrowed, after_in_child=forget_parent)
