"""Ultralytics trains on a subclass of DataLoader, and reads files for predict by itself."""

from __future__ import annotations

from ..batches import Epoch
from ._iterators import time_iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "ultralytics"


def epoch_of(files: Any) -> Epoch:
    """A batch is its paths, its images and their captions."""
    facts = {"dataset": type(files).__name__, "gradients": False}
    return Epoch(NAME, lambda batch: len(batch[0]), **facts)


def install(module: Any) -> None:
    time_iterator(module.LoadImagesAndVideos, module.LoadImagesAndVideos, epoch_of)


PATCHES = {"ultralytics.data.loaders": install}
