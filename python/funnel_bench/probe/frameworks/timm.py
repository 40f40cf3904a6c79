"""timm's PrefetchLoader, which normalises a DataLoader's batches and fetches one ahead."""

from __future__ import annotations

from ..batches import Epoch, time_generator
from .torch.loader import facts_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "timm"


def install(module: Any) -> None:
    time_generator(module.PrefetchLoader, lambda outer: Epoch(NAME, **facts_of(outer.loader)))


PATCHES = {"timm.data.loader": install}
