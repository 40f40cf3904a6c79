"""torchdata's StatefulDataLoader, and the Loader of its nodes."""

from __future__ import annotations

from ..batches import Epoch, first_length
from ..patching import replace
from ._iterators import time_iterator
from .torch.loader import wrap_iter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "torchdata"


def install_stateful(module: Any) -> None:
    replace(module.StatefulDataLoader, "__iter__", wrap_iter)
    # state_dict starts the workers through this, if no pass has yet.
    replace(module.StatefulDataLoader, "_get_iterator", wrap_iter)


def epoch_of(loader: Any) -> Epoch:
    # A Batcher gives a list of samples, where a later node would give them collated.
    node = type(loader.root).__name__
    last = loader.root.source if node in ("Prefetcher", "PinMemory") else loader.root
    return Epoch(NAME, len if type(last).__name__ == "Batcher" else first_length, dataset=node)


def install_nodes(module: Any) -> None:
    time_iterator(module.Loader, module.LoaderIterator, epoch_of)


PATCHES = {
    "torchdata.stateful_dataloader.stateful_dataloader": install_stateful,
    "torchdata.nodes.loader": install_nodes,
}
