"""fastai has a DataLoader and an optimiser of its own."""

from __future__ import annotations

import sys

from ..batches import Epoch, time_generator
from ..patching import replace
from ..recorder import RECORDER
from .torch.model import PROGRESS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "fastai"


def epoch_of(loader: Any) -> Epoch:
    epoch = Epoch(
        NAME,
        gradients=sys.modules["torch"].is_grad_enabled(),
        dataset=type(loader.dataset).__name__,
        iterable=not loader.indexed,
        workers=int(loader.fake_l.num_workers),
        persistent=False,
    )
    epoch.loader = loader
    return epoch


def wrap_step(original: Any) -> Any:
    def step(optimizer: Any, *arguments: Any, **keys: Any) -> Any:
        result = original(optimizer, *arguments, **keys)
        RECORDER.safely(NAME, PROGRESS.note_update, optimizer)
        return result

    return step


PATCHES = {
    "fastai.data.load": lambda module: time_generator(module.DataLoader, epoch_of),
    "fastai.optimizer": lambda module: replace(module.Optimizer, "step", wrap_step),
}
