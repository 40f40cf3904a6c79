"""Slow loops that one setting mends. Usage: JOB [NAME=VALUE...]

Each NAME=VALUE stands for an edit that funnel advise asks for. With SECONDS_TO_RUN set, it
prints its own rate after that long.
"""

import json
import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

EDITS = {name: json.loads(value) for name, value in (word.split("=") for word in sys.argv[2:])}
WARM_UP_SECONDS = 1.5
MATRIX = np.ones((160, 160))


def compute(seconds: float) -> None:
    # A set CPU time, so that jumps in the machine's speed do not drown the gain.
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def decode() -> None:
    end = time.thread_time() + 0.004 / EDITS.get("cheaper", 1)
    while time.thread_time() < end:
        sum(range(2000))


def decode_and_flip() -> None:
    decode()
    compute(0.001)


def multiply() -> None:
    for _ in range(8):
        MATRIX @ MATRIX


class Items:
    def __init__(self, load: Callable[[], Any], count: int) -> None:
        self.load, self.count = load, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> int:
        self.load()
        return index


# An item's work, the items, the workers and the step's seconds.
JOBS: dict[str, tuple[Callable[[], Any], int, int, float]] = {
    "no_workers": (decode, 10**6, 0, 0.02),
    "remote": (lambda: time.sleep(0.01), 10**6, 1, 0.01),
    "short_epochs": (lambda: None, 48, 4, 0.005),
    "uneven": (lambda: time.sleep(0.2 if random.random() < 0.012 else 0), 10**6, 2, 0.02),
    "nested_pools": (multiply, 10**6, 2, 0.002),
    "full_cores": (decode_and_flip, 10**6, len(os.sched_getaffinity(0)), 0.002),
}


def in_threads(self: Items, indexes: list[int]) -> list[int]:
    return list(ThreadPoolExecutor(EDITS["fetch_threads"]).map(self.__getitem__, indexes))


def main() -> None:
    load, count, workers, step_seconds = JOBS[sys.argv[1]]
    if "fetch_threads" in EDITS:
        Items.__getitems__ = in_threads  # type: ignore[attr-defined]
    keys = {
        name: value for name, value in EDITS.items() if name not in ("fetch_threads", "cheaper")
    }
    train(DataLoader(Items(load, count), 8, **{"num_workers": workers, **keys}), step_seconds)


def train(loader: Any, step_seconds: float) -> None:
    seconds = float(os.environ.get("SECONDS_TO_RUN", "inf"))
    began = time.perf_counter()
    start, items = 0.0, 0
    while True:
        for batch in loader:
            time.sleep(step_seconds)
            now = time.perf_counter()
            if now - began < WARM_UP_SECONDS:
                start = now
                continue
            items += len(batch)
            if now - start > seconds:
                print(f"items/s: {items / (now - start)}")
                return


if __name__ == "__main__":
    main()
