"""Times each of Keras's epochs as one pass, whatever the data is, and marks the steps of fit."""

from __future__ import annotations

import sys

from ... import batches, steps
from ...batches import Epoch
from ...patching import replace
from ...recorder import RECORDER, now, thread_id
from .. import tensorflow
from .graph import STOPWATCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# By thread: the pass whose step is running, when that began, and its batches until then.
RUNNING: dict[int, tuple[Epoch, int, int]] = {}


class TimedBatches:
    """Not a generator, which would close the iterator that Keras keeps for the next epoch."""

    def __init__(self, epoch: Epoch, iterator: Any) -> None:
        self.epoch, self.iterator = epoch, iterator

    def __iter__(self) -> TimedBatches:
        return self

    def __next__(self) -> Any:
        return self.epoch.take(next, self.iterator)


def stacked_length(batch: Any) -> int:
    """Of the batches for one execution, which come as one array or, at the end, as a list."""
    if type(batch).__name__ == "PartialBatchList":
        return sum(map(batches.first_length, batch))
    shapes = (array.shape for _, array in batches.arrays_in(batch))
    return next((shape[0] * shape[1] for shape in shapes if len(shape) > 1), 0)


def epoch_of(source: Any) -> Epoch:
    count = batches.first_length
    utilities = sys.modules["keras.src.trainers.data_adapters.data_adapter_utils"]
    if type(source).__name__ == "TFEpochIterator":
        count = tensorflow.global_length
    elif type(source).__name__ == "JAXEpochIterator" and source.steps_per_execution > 1:
        count = stacked_length if hasattr(utilities, "super_batch_iterator") else count
    adapter = source.data_adapter
    own = getattr(adapter, "py_dataset", None)
    name = type(adapter).__name__.replace("DataAdapter", "").replace("Adapter", "")
    if name == "TFDataset":
        functions = tensorflow.graph_functions(adapter._dataset)
        epoch = Epoch("keras", count, dataset="tf.data", graph_functions=functions)
        # Other back ends and strategies turn its batches into something else.
        if type(getattr(source, "_distributed_dataset", None)) is type(adapter._dataset):
            epoch.loader = adapter._dataset
        return epoch
    name = "arrays" if name == "Array" else name
    return Epoch("keras", count, dataset=name if own is None else type(own).__name__)


def timed_iterator(epoch: Epoch, iterator: Any) -> Any:
    if type(iterator).__module__.startswith("tensorflow."):
        tensorflow.follow(iterator, epoch)
        return iterator
    return TimedBatches(epoch, iterator)


def timed_steps(source: Any, epoch: Epoch, positions: Any) -> Iterator[Any]:
    """Each of the positions is the number of a step or two, and last the iterator of batches."""
    position = epoch.open(next, positions, None)
    while position is not None:
        RUNNING[thread_id()] = epoch, now(), epoch.batches
        yield (*position[:-1], timed_iterator(epoch, position[-1]))
        # Keras counts its batches, and does not ask for one beyond the last.
        if 0 < (source.num_batches or 0) <= position[0] + source.steps_per_execution:
            position = epoch.timed("end", next, positions, None)
        else:
            position = next(positions, None)


def wrap_enumerate(original: Any) -> Any:
    def _enumerate_iterator(source: Any) -> Any:
        is_timed = RECORDER.is_on and not batches.is_in_loader()
        epoch = RECORDER.safely("keras", epoch_of, source) if is_timed else None
        return timed_steps(source, epoch, original(source)) if epoch else original(source)

    return _enumerate_iterator


def finish_step() -> int:
    """Records what the step's graph has fetched, if Python has not. Gives the step's items."""
    if thread_id() not in RUNNING:
        return 0
    epoch, start, batches_before = RUNNING.pop(thread_id())
    if epoch.batches == batches_before and STOPWATCH.sums is not None:
        seconds, items, fetches = STOPWATCH.read()
        if fetches:
            epoch.sizes.append(items)
            # The graph has only the wall clock, which may be set meanwhile.
            end = min(start + int(max(seconds, 0) * 1e9), now())
            epoch.note_taken("batch", start, end)
    return epoch.items


def note_update(model: Any, items: int, caller: Any) -> None:
    # PyTorch is eager anyway.
    if getattr(model, "run_eagerly", False) and "keras.src.backend.torch" not in sys.modules:
        RECORDER.note("debug", {"run_eagerly=True": True})
    steps.mark_update("keras", caller, items)


def wrap_batch_end(original: Any) -> Any:
    is_training = "train" in original.__name__

    def on_batch_end(callbacks: Any, *arguments: Any, **keys: Any) -> Any:
        items = RECORDER.safely("keras", finish_step) or 0
        if is_training:
            # All fits are one caller, since they follow each other and do not take turns.
            RECORDER.safely("keras", note_update, getattr(callbacks, "model", None), items, RUNNING)
        return original(callbacks, *arguments, **keys)

    return on_batch_end


def wrap_train_on_batch(original: Any) -> Any:
    def train_on_batch(model: Any, *arguments: Any, **keys: Any) -> Any:
        logs = original(model, *arguments, **keys)
        items = batches.first_length((arguments, keys))
        RECORDER.safely("keras", note_update, model, items, model)
        return logs

    return train_on_batch


def wrap_predict_on_batch(original: Any) -> Any:
    def predict_on_batch(model: Any, *arguments: Any, **keys: Any) -> Any:
        RECORDER.safely("keras", steps.mark_call, "keras", model, (arguments, keys))
        return original(model, *arguments, **keys)

    return predict_on_batch


def install_epochs(module: Any) -> None:
    replace(module.EpochIterator, "_enumerate_iterator", wrap_enumerate)


def install_callbacks(module: Any) -> None:
    replace(module.CallbackList, "on_train_batch_end", wrap_batch_end)
    replace(module.CallbackList, "on_test_batch_end", wrap_batch_end)


def install_single_batches(module: Any) -> None:
    replace(module.Trainer, "train_on_batch", wrap_train_on_batch)
    replace(module.Trainer, "predict_on_batch", wrap_predict_on_batch)
