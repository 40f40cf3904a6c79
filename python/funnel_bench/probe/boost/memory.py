"""Memory that processes share. Python's mmap would hold a descriptor for each piece."""

from __future__ import annotations

import ctypes
import mmap
import os
import weakref
from typing import Any

LIBC = ctypes.CDLL(None, use_errno=True)
LIBC.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
LIBC.mmap.restype = ctypes.c_ssize_t
LIBC.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def mapped(descriptor: int, size: int, offset: int = 0) -> Any:
    """Bytes that stay mapped for as long as anything refers to them."""
    access = mmap.PROT_READ | mmap.PROT_WRITE
    address = checked(LIBC.mmap(None, size, access, mmap.MAP_SHARED, descriptor, offset))
    memory = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(memory, LIBC.munmap, address, size).atexit = False
    return memory


def new_file(size: int) -> int:
    """It is in memory, but takes none of /dev/shm, which a container may keep small."""
    close_on_exec = 1
    descriptor = checked(LIBC.memfd_create(b"funnel-batch", close_on_exec))
    try:
        os.ftruncate(descriptor, size)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
