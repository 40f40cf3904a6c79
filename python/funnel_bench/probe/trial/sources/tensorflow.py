"""tf.data. A pipeline cannot be changed, so the calls that built it are kept, and made again."""

from __future__ import annotations

import inspect
import os
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from ... import contents, fixes
from ...fixes.proposal import REDIRECTS, SAMPLE_ITEMS, Unsafe
from ...patching import replace
from ...stacks import calling_library, users_lines
from ..feed import Feed
from .base import Source

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from ...fixes.proposal import Settings

AUTOTUNE = -1
# What comes before these runs only in the first epoch.
CACHES = ("cache", "snapshot")


class Call(NamedTuple):
    method: Callable[..., Any]
    bound: inspect.BoundArguments
    # The FILE:LINE, if it is the user's own call.
    line: str

    @property
    def is_serial_map(self) -> bool:
        is_map = self.method.__name__ in ("map", "interleave") and bool(self.line)
        return is_map and self.bound.arguments.get("num_parallel_calls") is None


def calls_behind(dataset: Any) -> tuple[Any, list[Call]]:
    """Where the pipeline starts, and the calls that follow, in order."""
    calls: list[Call] = []
    while (call := vars(dataset).get("_funnel_call")) and call.method.__name__ not in CACHES:
        calls.insert(0, call)
        dataset = call.bound.args[0]
    return dataset, calls


def sample_of(paths: Any) -> Any:
    """Its first elements again and again, as many as it has. Files are opened by native code."""
    tf = sys.modules["tensorflow"]

    def stacked(*parts: Any) -> Any:
        if parts[0].dtype != tf.string or parts[0].shape.rank:
            return tf.stack(parts)
        return tf.constant([os.fsencode(REDIRECTS[-1](os.fsdecode(one.numpy()))) for one in parts])

    first = list(paths.take(SAMPLE_ITEMS))
    sample = tf.data.Dataset.from_tensor_slices(tf.nest.map_structure(stacked, *first, *first))
    return sample.repeat().take(max(int(paths.cardinality()), -1))


class PipelineSource(Source):
    options = ("num_parallel_calls", "prefetch_call", "sample")
    can_feed_loop = True

    def __init__(self, dataset: Any) -> None:
        super().__init__({"dataset": "tf.data"})
        self.dataset = dataset
        self.origin, self.calls = calls_behind(dataset)
        self.made_at = next((call.line for call in reversed(self.calls) if call.line), "")

    def serial_maps(self) -> list[tuple[str, str]]:
        """The line and the method of each."""
        return [(call.line, call.method.__name__) for call in self.calls if call.is_serial_map]

    def prefetches(self) -> bool:
        return any(call.method.__name__ == "prefetch" for call in self.calls[-3:])

    def rebuilt(
        self, parallel_calls: int | None, without: str = "", on_sample: bool = False
    ) -> Any:
        dataset = self.origin
        for call in self.calls:
            if on_sample and call.method.__name__ == "map":
                dataset, on_sample = sample_of(dataset), False
            bound = call.bound.signature.bind(dataset, *call.bound.args[1:], **call.bound.kwargs)
            if call.is_serial_map:
                bound.arguments["num_parallel_calls"] = parallel_calls
            if call.method.__name__ != without:
                dataset = call.method(*bound.args, **bound.kwargs)
        return dataset

    def start(self, settings: Settings, place: int) -> Iterator[Any]:
        dataset, calls = self.dataset, AUTOTUNE if "num_parallel_calls" in settings else None
        if fixes.needs_sample(settings):
            dataset = self.rebuilt(calls, without="shuffle", on_sample=True)
        elif calls:
            dataset = self.rebuilt(calls)
        batches: Iterable[Any] = (
            dataset.prefetch(AUTOTUNE) if "prefetch_call" in settings else dataset
        )
        return iter(batches)

    def new_feed(self) -> Feed:
        return Feed(self.dataset, self.start)

    def first_digests(self, parallel_calls: int | None) -> list[list[str]]:
        batches = self.rebuilt(parallel_calls, without="shuffle").take(3).as_numpy_iterator()
        return list(map(contents.field_digests, batches))

    def check_items(self, settings: Settings) -> None:
        if not contents.agree(*map(self.first_digests, (None, None, 4))):
            raise Unsafe(
                "The items differ when the map runs in parallel, so its calls share state."
            )


def wrap_method(original: Any) -> Any:
    signature = inspect.signature(original)

    def method(dataset: Any, *arguments: Any, **keys: Any) -> Any:
        result = original(dataset, *arguments, **keys)
        if isinstance(result, sys.modules["tensorflow.python.data.ops.dataset_ops"].DatasetV2):
            line = "" if calling_library() else next(iter(users_lines()), "")
            if result is not dataset and result._inputs():
                bound = signature.bind(dataset, *arguments, **keys)
                vars(result)["_funnel_call"] = Call(original, bound, line)
        return result

    return method


def install(module: Any) -> None:
    for name, value in list(vars(module.DatasetV2).items()):
        if inspect.isfunction(value) and not name.startswith("_"):
            replace(module.DatasetV2, name, wrap_method)


def source_of(dataset: Any) -> Source:
    return PipelineSource(dataset)


PATCHES = {"tensorflow.python.data.ops.dataset_ops": install}
