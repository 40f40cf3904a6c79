"""A dataset on storage that adds 10 ms to each item's first read, as a lazily loaded disk does."""

import time
from pathlib import Path


class SlowFirstTouch:
    def __init__(self, cache: str) -> None:
        self.cache = Path(cache)
        self.cache.mkdir(exist_ok=True)

    def __len__(self) -> int:
        return 2000

    def __getitem__(self, index: int) -> list[int]:
        mark = self.cache / str(index)
        time.sleep(0.005 if mark.exists() else 0.015)
        mark.touch()
        return [1]
