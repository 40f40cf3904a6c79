"""TensorFlow: batches that Python takes from tf.data. A graph of the user's is left as it is."""

from __future__ import annotations

import sys

from .. import batches
from ..batches import Epoch
from ..patching import replace
from ..recorder import RECORDER
from .torch.loader import agreed_length

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MOST_STAGES = 64
PLUMBING = ("/tensorflow/python/", "/keras/src/trainers/")


def is_eager() -> bool:
    return bool(sys.modules["tensorflow.python.eager.context"].executing_eagerly())


def replicas_of(batch: Any) -> list[Any]:
    """The first field of a distributed batch, on each device. Any other batch is its only part."""
    first: Any = next(iter(sys.modules["tensorflow.python.util.nest"].flatten(batch)), None)
    return list(first.values) if type(first).__name__ == "PerReplica" else [batch]


def global_length(batch: Any) -> int:
    return sum(map(batches.first_length, replicas_of(batch)))


def is_batched(dataset: Any) -> bool:
    stages = [dataset]
    for _, stage in zip(range(MOST_STAGES), stages):
        name = type(stage).__name__
        if "Batch" in name or "GroupByWindow" in name or "Distributed" in name:
            return True
        if "Unbatch" not in name:
            stages += stage._inputs()
    return False


def graph_functions(dataset: Any) -> list[tuple[str, str, int]]:
    """The name, file and line of what the pipeline maps, which no Python stack will ever show."""
    stages, found = [getattr(dataset, "_original_dataset", dataset)], []
    for _, stage in zip(range(MOST_STAGES), stages):
        stages += getattr(stage, "_inputs", list)()
        function = getattr(getattr(stage, "_map_func", None), "_func", None)
        code = getattr(getattr(function, "func", function), "__code__", None)
        if code and not any(folder in code.co_filename for folder in PLUMBING):
            found.append((code.co_name, code.co_filename, code.co_firstlineno))
    return found[::-1]


def epoch_of(dataset: Any) -> Epoch | None:
    if not RECORDER.is_on or not is_eager() or batches.is_in_loader():
        return None
    count = global_length if is_batched(dataset) else agreed_length
    epoch = Epoch("tensorflow", count, dataset="tf.data", graph_functions=graph_functions(dataset))
    epoch.loader = None if "Distributed" in type(dataset).__name__ else dataset
    return epoch


def follow(iterator: Any, epoch: Epoch) -> None:
    vars(iterator)["_funnel_epoch"] = epoch


def followed_by(iterator: Any) -> Epoch | None:
    return vars(iterator).get("_funnel_epoch") if is_eager() else None


def wrap_iter(original: Any) -> Any:
    def __iter__(dataset: Any) -> Any:
        epoch = RECORDER.safely("tensorflow", epoch_of, dataset)
        if epoch is None:
            return original(dataset)
        iterator = epoch.open(original, dataset)
        RECORDER.safely("tensorflow", follow, iterator, epoch)
        return iterator

    return __iter__


def wrap_next(original: Any) -> Any:
    def get_next(iterator: Any, *arguments: Any, **keys: Any) -> Any:
        epoch = RECORDER.safely("tensorflow", followed_by, iterator)
        if epoch is None:
            return original(iterator, *arguments, **keys)
        try:
            return epoch.take(lambda: original(iterator, *arguments, **keys))
        except StopIteration:
            if original.__name__ == "__next__":
                raise
        # A trial's own pipeline has ended.
        raise sys.modules["tensorflow"].errors.OutOfRangeError(None, None, "End of sequence")

    return get_next


class Exhausted(Exception):
    pass


def wrap_next_optional(original: Any) -> Any:
    def get_next_as_optional(iterator: Any) -> Any:
        epoch = RECORDER.safely("tensorflow", followed_by, iterator)
        if epoch is None:
            return original(iterator)
        optional: Any = None

        def pull() -> Any:
            nonlocal optional
            optional = original(iterator)
            if not ask_ahead(optional, "has_value"):
                raise Exhausted
            return RECORDER.safely("tensorflow", ask_ahead, optional, "get_value")

        try:
            batch = epoch.take(pull)
        except Exhausted:
            return optional if optional is not None else made().empty(iterator.element_spec)
        except StopIteration:
            return made().empty(iterator.element_spec)
        # In a trial, the batch need not be the one that was fetched last.
        is_latest = optional is not None and vars(optional).get("_funnel_get_value") is batch
        return optional if is_latest or batch is None else answered(made().from_value(batch), batch)

    return get_next_as_optional


def made() -> Any:
    return sys.modules["tensorflow"].experimental.Optional


def answered(optional: Any, batch: Any) -> Any:
    vars(optional).update(_funnel_has_value=True, _funnel_get_value=batch)
    return optional


def ask_ahead(optional: Any, question: str) -> Any:
    """Keeps the answer for the job, which is about to ask, since each takes an operation."""
    answer = vars(optional)[f"_funnel_{question}"] = getattr(optional, question)()
    return answer


def wrap_question(original: Any) -> Any:
    key = f"_funnel_{original.__name__}"

    def ask(optional: Any, *arguments: Any, **keys: Any) -> Any:
        if key in vars(optional) and is_eager():
            return vars(optional).pop(key)
        return original(optional, *arguments, **keys)

    return ask


def time_iterator(kind: Any) -> None:
    replace(kind, "__next__", wrap_next)
    replace(kind, "get_next", wrap_next)
    replace(kind, "get_next_as_optional", wrap_next_optional)


def setting(module: str, read: Callable[[Any], object]) -> Callable[[], object]:
    name = f"tensorflow.python.{module}"
    return lambda: name in sys.modules and read(sys.modules[name])


def install_datasets(module: Any) -> None:
    replace(module.DatasetV2, "__iter__", wrap_iter)
    RECORDER.debug_checks.update(
        {
            "tf.config.run_functions_eagerly(True)": setting(
                "eager.polymorphic_function.eager_function_run",
                lambda found: found.RUN_FUNCTIONS_EAGERLY,
            ),
            "tf.data.experimental.enable_debug_mode()": setting(
                "data.ops.debug_mode", lambda found: found.DEBUG_MODE
            ),
            "tf.debugging.enable_check_numerics()": setting(
                "debug.lib.check_numerics_callback", lambda found: vars(found._state)
            ),
        }
    )


def install_optionals(module: Any) -> None:
    replace(module._OptionalImpl, "has_value", wrap_question)
    replace(module._OptionalImpl, "get_value", wrap_question)


def install_distributed(module: Any) -> None:
    replace(module.DistributedDataset, "__iter__", wrap_iter)
    replace(module.DistributedDatasetsFromFunction, "__iter__", wrap_iter)
    time_iterator(module.DistributedIteratorBase)


PATCHES = {
    "tensorflow.python.data.ops.dataset_ops": install_datasets,
    "tensorflow.python.data.ops.iterator_ops": lambda module: time_iterator(module.OwnedIterator),
    "tensorflow.python.data.ops.optional_ops": install_optionals,
    "tensorflow.python.distribute.input_lib": install_distributed,
}
