"""A loop that reads one of Hugging Face's datasets with no loader."""

from __future__ import annotations

from functools import partial

from .. import stacks
from ..batches import Epoch, is_in_loader
from ..patching import replace
from ..recorder import RECORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A pass of theirs is no loop: it serves map or filter, or feeds a loader from a thread.
READERS = ("datasets", "torchdata", "grain")


def rows_in(batch: Any) -> int:
    """It is a table, or a dict of columns."""
    rows = next(iter(batch.values()), ()) if isinstance(batch, dict) else batch
    return len(rows) if hasattr(rows, "__len__") else 0


def epoch_of(dataset: Any, count: Callable[[Any], int]) -> Epoch | None:
    if any(stacks.module_of(frame).partition(".")[0] in READERS for frame in stacks.callers()):
        return None
    return Epoch("datasets", count, dataset=type(dataset).__name__)


def wrap(count: Callable[[Any], int], original: Any) -> Any:
    def read(dataset: Any, *arguments: Any, **keys: Any) -> Any:
        batches = original(dataset, *arguments, **keys)
        epoch = None if is_in_loader() else RECORDER.safely("datasets", epoch_of, dataset, count)
        return epoch.each(batches) if epoch else batches

    return read


def install(dataset_class: Any) -> None:
    replace(dataset_class, "__iter__", partial(wrap, lambda _: 1))
    replace(dataset_class, "iter", partial(wrap, rows_in))


PATCHES = {
    "datasets.arrow_dataset": lambda module: install(module.Dataset),
    "datasets.iterable_dataset": lambda module: install(module.IterableDataset),
}
