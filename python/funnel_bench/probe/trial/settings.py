"""Makes the job's DataLoaders with other arguments, as an edit of the script would."""

from __future__ import annotations

import inspect
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from ..batches import process_config
from ..patching import replace
from ..stacks import calling_library, users_lines
from . import native_decode

if TYPE_CHECKING:
    from .control import Control

NEED_WORKERS = ("prefetch_factor", "persistent_workers", "multiprocessing_context", "timeout")
STREAM_KEY = "funnel_added_workers_to_a_stream"


def innermost(dataset: Any) -> Any:
    while isinstance(dataset, sys.modules["torch"].utils.data.Subset):
        dataset = dataset.dataset
    return dataset


def can_fetch_in_threads(loader: Any) -> bool:
    is_stream = isinstance(loader.dataset, sys.modules["torch"].utils.data.IterableDataset)
    return not (
        is_stream
        or loader.batch_sampler is None
        or getattr(innermost(loader.dataset), "__getitems__", None)
    )


class Settings:
    def __init__(self, control: Control) -> None:
        self.control = control
        self.arguments: dict[str, Any] = control.plan["arguments"]
        self.fetch_threads: int = control.plan["fetch_threads"]
        self.native_decode: bool = control.plan["native_decode"]
        # By the dataset's id: the FILE:LINE at which the user's own code made a loader for it.
        self.lines: dict[int, str] = {}
        self.knows_its_worker = False

    def origin_of(self, dataset: Any) -> tuple[str, str]:
        """The line that makes a loader, and the library that does it there, if one does."""
        line, library = next(iter(users_lines()), ":0"), calling_library()
        if not library:
            self.lines[id(dataset)] = line
        # Accelerate and Lightning make the user's loader again.
        return (self.lines[id(dataset)], "") if id(dataset) in self.lines else (line, library)

    def change(self, call: inspect.BoundArguments) -> None:
        data, given = sys.modules["torch"].utils.data, call.arguments
        is_stream = isinstance(given["dataset"], data.IterableDataset)
        if is_stream and self.arguments.get("num_workers", 0) > max(given["num_workers"], 1):
            process_config()[STREAM_KEY] = True
        for name, value in self.arguments.items():
            if name != "batch_size" or (given[name] is not None and given["batch_sampler"] is None):
                given[name] = value
            elif type(given["batch_sampler"]) is data.BatchSampler:
                given["batch_sampler"].batch_size = value
        if given["num_workers"] == 0:
            given.update({name: call.signature.parameters[name].default for name in NEED_WORKERS})

    def wrap_init(self, original: Any) -> Any:
        def __init__(loader: Any, *arguments: Any, **keys: Any) -> None:
            call = inspect.signature(original).bind(loader, *arguments, **keys)
            call.apply_defaults()
            origin = self.origin_of(call.arguments["dataset"])
            if self.arguments and self.control.plan["made_at"] in ("", origin[0]):
                self.change(call)
            original(*call.args, **call.kwargs)
            loader._funnel_origin = origin

        return __init__

    def wrap_map_fetch(self, original: Any) -> Any:
        def in_threads(dataset: Any, indexes: list[Any]) -> list[Any]:
            with ThreadPoolExecutor(self.fetch_threads) as pool:
                return list(pool.map(dataset.__getitem__, indexes))

        def fetch_items(fetcher: Any, index: Any) -> Any:
            kind = type(innermost(fetcher.dataset))
            if self.fetch_threads and kind.__name__ == self.control.plan["dataset"]:
                kind.__getitems__ = in_threads
            if self.native_decode and kind.__name__ == self.control.plan["dataset"]:
                native_decode.install(innermost(fetcher.dataset))
            return original(fetcher, index)

        return fetch_items

    def wrap_worker_info(self, original: Any) -> Any:
        def get_worker_info() -> Any:
            self.knows_its_worker = True
            return original()

        return get_worker_info

    def wrap_stream_fetch(self, original: Any) -> Any:
        def fetch_items(fetcher: Any, index: Any) -> Any:
            batch = original(fetcher, index)
            if process_config().get(STREAM_KEY) and not self.knows_its_worker:
                self.control.post("cancel", "unsharded")
            return batch

        return fetch_items

    def forget_parent(self) -> None:
        self.knows_its_worker = False

    def install(self, module: Any) -> None:
        replace(module.DataLoader, "__init__", self.wrap_init)
        replace(module._utils.fetch._MapDatasetFetcher, "fetch", self.wrap_map_fetch)
        replace(module._utils.fetch._IterableDatasetFetcher, "fetch", self.wrap_stream_fetch)
        replace(module._utils.worker, "get_worker_info", self.wrap_worker_info)
        module.get_worker_info = module._utils.worker.get_worker_info
        os.register_at_fork(after_in_child=self.forget_parent)
