"""Accelerate's loaders wrap a DataLoader, and fetch one batch ahead."""

from __future__ import annotations

from ..batches import Epoch, time_generator
from .torch.loader import epoch_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "accelerate"


def dispatched_epoch_of(loader: Any) -> Epoch:
    """The first rank reads for all, and broadcasts each batch."""
    epoch = epoch_of(loader)
    epoch.is_collective = loader.state.num_processes > 1
    return epoch


def install(module: Any) -> None:
    time_generator(module.DataLoaderShard, epoch_of)
    time_generator(module.SkipDataLoader, epoch_of)
    time_generator(module.DataLoaderDispatcher, dispatched_epoch_of)


PATCHES = {"accelerate.data_loader": install}
