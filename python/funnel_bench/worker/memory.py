"""The files in memory through which data passes. None of them is in /dev/shm."""

from __future__ import annotations

import mmap
import os


class Area:
    """One that both sides keep, and that the writing side grows."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._view = memoryview(bytearray())
        # The size that was last asked for.
        self.used = 0

    def view(self, size: int) -> memoryview:
        self.used = size
        if size > len(self._view):
            if size > os.fstat(self._fd).st_size:
                os.ftruncate(self._fd, size + size // 4)
            # The old mapping lasts for as long as the user's code holds an array in it.
            self._view = memoryview(mmap.mmap(self._fd, 0))
        return self._view[:size]


class Batches:
    """The harness's own batches, too large to copy. What is written to one stays private."""

    MOST_MAPPED = 16

    def __init__(self) -> None:
        self._views: dict[int, memoryview] = {}

    def view(self, fd: int, offset: int, size: int) -> memoryview:
        """Takes over the descriptor."""
        inode = os.fstat(fd).st_ino
        view = self._views.pop(inode, None)
        if view is None:
            view = memoryview(mmap.mmap(fd, 0, access=mmap.ACCESS_COPY))
        os.close(fd)
        self._views[inode] = view
        if len(self._views) > self.MOST_MAPPED:
            del self._views[next(iter(self._views))]
        return view[offset : offset + size]

    def forget_last(self) -> None:
        """Pages that were written to would no longer follow the harness's."""
        self._views.popitem()
