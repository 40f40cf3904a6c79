"""Grain: the outermost iterator of a DataLoader, MapDataset or IterDataset."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from .. import batches, stacks
from ..batches import Epoch
from ..patching import UNDO, replace
from ..recorder import RECORDER
from .torch.loader import agreed_length

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_STAGES = 128
PATCHED: set[type] = set()
EPOCHS: WeakKeyDictionary[Any, Epoch | None] = WeakKeyDictionary()


def is_batched(iterator: Any) -> bool:
    stages = [iterator]
    for _, stage in zip(range(MOST_STAGES), stages):
        if "Batch" in type(stage).__name__:
            return True
        for value in getattr(stage, "__dict__", {}).values():
            for part in value[:8] if type(value) in (list, tuple) else [value]:
                is_stage = type(part).__module__.startswith("grain.")
                if is_stage and not any(part is known for known in stages):
                    stages.append(part)
    return False


def epoch_of(iterator: Any) -> Epoch | None:
    """None for one that another stage reads, as in Grain's own threads and processes."""
    # Grain puts its filter of tracebacks around the outermost one too.
    modules = (name for name in map(stacks.module_of, stacks.callers()) if "traceback" not in name)
    if batches.is_in_loader() or any(module.startswith("grain.") for module in modules):
        return None
    epoch = Epoch("grain", batches.first_length if is_batched(iterator) else agreed_length)
    epoch.loader = vars(iterator).get("_funnel_dataset")
    # Grain does nothing until it is asked for the first batch.
    epoch.open(int)
    return epoch


def known_epoch_of(iterator: Any) -> Epoch | None:
    try:
        return EPOCHS[iterator]
    except KeyError:
        return EPOCHS.setdefault(iterator, epoch_of(iterator))


def wrap_next(original: Any) -> Any:
    def __next__(iterator: Any) -> Any:
        epoch = RECORDER.safely("grain", known_epoch_of, iterator)
        return epoch.take(original, iterator) if epoch else original(iterator)

    return __next__


def time_class(kind: type) -> None:
    """A class of the user's is left alone, since cloudpickle may send its code to the workers."""
    if kind not in PATCHED and kind.__module__.startswith("grain."):
        PATCHED.add(kind)
        UNDO.append(PATCHED.clear)
        replace(kind, "__next__", wrap_next)


def wrap_init(original: Any) -> Any:
    def __init__(iterator: Any, *arguments: Any, **keys: Any) -> None:
        RECORDER.safely("grain", time_class, type(iterator))
        original(iterator, *arguments, **keys)

    return __init__


PATCHES = {
    "grain._src.python.dataset.dataset": lambda module: replace(
        module.DatasetIterator, "__init__", wrap_init
    ),
    "grain._src.python.data_loader": lambda module: time_class(module.DataLoaderIterator),
}
