"""Ultralytics trains on a subclass of DataLoader, and reads files for predict by itself."""

from __future__ import annotations

import sys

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


def option_for(name: str, value: object) -> str:
    # On a CPU it takes no notice of that option.
    can_be_set = name == "num_workers" and sys.modules["torch"].cuda.is_initialized()
    return f"workers={value}" if can_be_set else ""


def install(module: Any) -> None:
    time_iterator(module.LoadImagesAndVideos, module.LoadImagesAndVideos, epoch_of)


PATCHES = {"ultralytics.data.loaders": install}
