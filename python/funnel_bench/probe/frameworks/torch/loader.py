"""Times the DataLoader, its subclasses and its workers."""

from __future__ import annotations

import sys
from collections import deque
from inspect import isgeneratorfunction

from ... import batches, loops
from ...batches import Epoch
from ...patching import replace
from ...recorder import RECORDER, now, thread_id
from .worker import Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The passes that are in a call of one of PyTorch's iterators.
PULLING: set[Epoch] = set()


def facts_of(loader: Any) -> dict[str, Any]:
    torch = sys.modules["torch"]
    return {
        "gradients": torch.is_grad_enabled(),
        "dataset": type(loader.dataset).__name__,
        "iterable": isinstance(loader.dataset, torch.utils.data.IterableDataset),
        "workers": int(loader.num_workers),
        "persistent": bool(loader.persistent_workers),
        # Accelerate's loaders give their inner one's class.
        "pytorch_loader": loader.__class__.__iter__ is torch.utils.data.DataLoader.__iter__,
    }


def agreed_length(batch: Any) -> int:
    """Where the dataset makes its own batches, one array alone may as well be a single image."""
    lengths = [array.shape[0] for _, array in batches.arrays_in(batch) if len(array.shape)]
    return lengths[0] if len(lengths) > 1 and len(set(lengths)) == 1 else 0


def epoch_of(loader: Any) -> Epoch:
    framework = loops.TRAINERS.get(type(loader).__module__.partition(".")[0], "pytorch")
    # A stored result's unit is the step wherever the dataset makes its own batches.
    count = (lambda _: 0) if RECORDER.conductor else agreed_length
    return Epoch(framework, count, **facts_of(loader))


class Supply:
    """What is known of one of PyTorch's iterators, which may serve many passes."""

    def __init__(self, loader: Any) -> None:
        torch = sys.modules["torch"]
        # The items of the batches that its sampler has chosen, and that have not yet come.
        self.sizes: deque[int] = deque(maxlen=4096)
        self.is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
        self.workers_key = batches.process_config().get(batches.LOADER_KEY, "")
        self.served: Epoch | None = None

    def note_batch(self, epoch: Epoch, batch: Any) -> None:
        if epoch is not self.served:
            if self.workers_key not in ("", epoch.key):
                epoch.describe(workers_key=self.workers_key)
            if self.served and epoch.facts.get("workers"):
                epoch.describe(persistent=True)
            self.served = epoch
        if self.sizes:
            size = self.sizes.popleft()
            if self.is_stream:  # which may end before the batch is full
                size = min(size, batches.first_length(batch) or size)
            epoch.sizes.append(size)


def wrap_iter(original: Any) -> Any:
    """For the __iter__ of a loader that gives one of PyTorch's iterators."""

    def __iter__(loader: Any) -> Any:
        if (outer := batches.ACTIVE.get(thread_id())) and outer not in PULLING:
            RECORDER.safely("torch", lambda: outer.describe(**facts_of(loader)))
        is_timed = RECORDER.is_on and not batches.is_in_loader()
        epoch = RECORDER.safely("torch", epoch_of, loader) if is_timed else None
        if epoch is None:
            return original(loader)
        iterator = epoch.open(original, loader)
        RECORDER.safely("torch", setattr, iterator, "_funnel_epoch", epoch)
        return iterator

    return __iter__


def wrap_iterator_init(original: Any) -> Any:
    def __init__(iterator: Any, loader: Any, *arguments: Any, **keys: Any) -> None:
        iterator._funnel_supply = RECORDER.safely("torch", Supply, loader)
        original(iterator, loader, *arguments, **keys)

    return __init__


def wrap_reset(original: Any) -> Any:
    def _reset(iterator: Any, *arguments: Any, **keys: Any) -> Any:
        if supply := getattr(iterator, "_funnel_supply", None):
            supply.sizes.clear()
        return original(iterator, *arguments, **keys)

    return _reset


def wrap_next_index(original: Any) -> Any:
    def _next_index(iterator: Any) -> Any:
        index = original(iterator)
        if type(index) is list and (supply := getattr(iterator, "_funnel_supply", None)):
            supply.sizes.append(len(index))
        return index

    return _next_index


def wrap_next(original: Any) -> Any:
    def pull(iterator: Any) -> Any:
        epoch, supply = batches.ACTIVE.get(thread_id()), getattr(iterator, "_funnel_supply", None)
        # A DataLoader that another one's dataset reads says nothing of the loop's batches.
        if not epoch or not supply or epoch in PULLING:
            return original(iterator)
        PULLING.add(epoch)
        try:
            batch = original(iterator)
        finally:
            PULLING.discard(epoch)
        RECORDER.safely("torch", supply.note_batch, epoch, batch)
        return batch

    def __next__(iterator: Any) -> Any:
        epoch = getattr(iterator, "_funnel_epoch", None)
        return epoch.take(pull, iterator) if epoch else pull(iterator)

    return __next__


def time_subclass(kind: Any) -> None:
    """A class of the script itself is left alone, since dill and cloudpickle save its code."""
    method = kind.__iter__
    if kind.__module__ != "__main__" and isgeneratorfunction(method):
        batches.time_generator(kind, epoch_of)


def wrap_init(original: Any) -> Any:
    def __init__(loader: Any, *arguments: Any, **keys: Any) -> None:
        RECORDER.safely("torch", time_subclass, type(loader))
        original(loader, *arguments, **keys)

    return __init__


def install(module: Any) -> None:
    RECORDER.note("adapted", {"torch": True})
    RECORDER.send_if_due(now())
    worker = Worker()
    replace(module.DataLoader, "__iter__", wrap_iter)
    replace(module._BaseDataLoaderIter, "__init__", wrap_iterator_init)
    replace(module._BaseDataLoaderIter, "_reset", wrap_reset)
    replace(module._BaseDataLoaderIter, "__next__", wrap_next)
    replace(module._BaseDataLoaderIter, "_next_index", wrap_next_index)
    replace(module._utils.fetch._MapDatasetFetcher, "fetch", worker.wrap_fetch)
    replace(module._utils.fetch._IterableDatasetFetcher, "fetch", worker.wrap_fetch)
    replace(module.DataLoader, "__init__", wrap_init)
