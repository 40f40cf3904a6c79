"""Accelerate's loaders wrap a DataLoader, and fetch one batch ahead."""

from __future__ import annotations

from ..batches import time_generator
from .torch.loader import epoch_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "accelerate"


def install(module: Any) -> None:
    for name in ("DataLoaderShard", "DataLoaderDispatcher", "SkipDataLoader"):
        time_generator(getattr(module, name), epoch_of)


PATCHES = {"accelerate.data_loader": install}
