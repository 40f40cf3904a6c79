"""timm's PrefetchLoader, which normalises a DataLoader's batches and fetches one ahead."""

from __future__ import annotations

from ..batches import Epoch, time_generator
from .torch.loader import facts_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "timm"


def option_for(name: str, value: object) -> str:
    argument, flag = {
        "num_workers": ("num_workers", f"--workers {value}"),
        "pin_memory": ("pin_memory", "--pin-mem"),
        "prefetch_epochs": ("use_multi_epochs_loader", "--use-multi-epochs-loader"),
        "persistent_workers": ("persistent_workers", ""),
    }.get(name, ("", ""))
    in_script = f", or {flag} in timm's scripts" if flag else ""
    return f"create_loader(..., {argument}={value}){in_script}" if argument else ""


def install(module: Any) -> None:
    time_generator(module.PrefetchLoader, lambda outer: Epoch(NAME, **facts_of(outer.loader)))


PATCHES = {"timm.data.loader": install}
