"""Counts what ran fast and what fell back. targets/job/boost/tally.cpp reads the file.

Each process appends a record for each thing that it counts, and counts in it through a mapping. So
nothing is lost when a worker is killed.
"""

from __future__ import annotations

import ctypes
import mmap
import os
from pathlib import Path
from typing import Any

from . import SWITCH, memory

RECORD_BYTES, COUNT_BYTES = 256, 8
COUNTERS: dict[tuple[str, str, str, str], Any] = {}
EVENTS: set[str] = set()
os.register_at_fork(after_in_child=COUNTERS.clear)
os.register_at_fork(after_in_child=EVENTS.clear)


def text_of(*fields: str) -> bytes:
    return "\n".join(field.replace("\n", " ") for field in fields).encode(errors="replace")


def new_counter(text: bytes) -> Any:
    record = (bytes(COUNT_BYTES) + text)[:RECORD_BYTES].ljust(RECORD_BYTES, b"\0")
    try:
        with os.fdopen(os.open(SWITCH.tally, os.O_RDWR | os.O_APPEND), "r+b", 0) as file:
            if file.write(record) == RECORD_BYTES:
                page, place = divmod(file.tell() - RECORD_BYTES, mmap.PAGESIZE)
                shared = memory.mapped(file.fileno(), mmap.PAGESIZE, page * mmap.PAGESIZE)
                return ctypes.c_int64.from_buffer(shared, place)
    except OSError:
        pass  # Nobody is counting, or Funnel has gone.
    return ctypes.c_int64()


def count(event: str, what: str = "", detail: str = "", number: int = 1) -> None:
    key = SWITCH.tally, event, what, detail
    counter = COUNTERS.get(key)
    if counter is None:
        counter = COUNTERS[key] = new_counter(text_of(event, what, detail))
        EVENTS.add(event)
    counter.value += number


def has_any(event: str, what: str) -> bool:
    """In any process of the job."""
    try:
        return text_of(event, what, "") in Path(SWITCH.tally).read_bytes()
    except OSError:
        return False


def has_run_fast() -> bool:
    """In this process."""
    return "fast" in EVENTS
