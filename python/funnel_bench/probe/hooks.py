"""Times PyTorch's DataLoader, from the moment that the job imports it."""

from __future__ import annotations

import _thread
import os
import sys

from .patching import replace
from .recorder import Recorder
from .stacks import calling_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

MODULE = "torch.utils.data.dataloader"
# multiprocessing hands its _config on to a child, however that is started.
LOADER_KEY = "funnel_loader"
STEPS_BETWEEN_SIZES = 64


def field_sizes(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, int]]:
    """The bytes of a batch's tensors and arrays, by key or index."""
    if type(value).__module__ in ("torch", "numpy") and hasattr(value, "nbytes"):
        yield name, value.nbytes
    elif depth < 3 and isinstance(value, (dict, list, tuple)):
        fields = dict.items(value) if isinstance(value, dict) else enumerate(value)
        for _, (key, field) in zip(range(64), fields):
            label = ascii(key) if isinstance(key, (str, int)) else "?"
            yield from field_sizes(field, f"{name}[{label}]", depth + 1)


def own_rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else 0


def process_config() -> dict[str, Any]:
    config: dict[str, Any] = sys.modules["multiprocessing"].current_process()._config
    return config


class LoaderHooks:
    def __init__(self, recorder: Recorder, at_exit: Callable[[], None]) -> None:
        self.recorder, self.at_exit = recorder, at_exit
        self.main_thread = _thread.get_ident()
        # The loader whose __iter__ or __next__ the loop is in.
        self.active = ""
        self.originals: list[tuple[Any, str, Any]] = []

    def safely(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """No fault of the probe's may reach the job."""
        try:
            return step(*arguments)
        except Exception:
            self.recorder.problems.add("unknown_pytorch")
            return None

    def sees_loop(self) -> bool:
        if _thread.get_ident() != self.main_thread and self.recorder.worker is None:
            self.recorder.problems.add("background_loader")
            return False
        return self.recorder.is_on and not self.active and self.recorder.worker is None

    def describe(self, loader: Any) -> str:
        torch = sys.modules["torch"]
        description = {
            "rank": own_rank(),
            "line": calling_line(),
            "gradients": torch.is_grad_enabled(),
            "dataset": type(loader.dataset).__name__,
            "iterable": isinstance(loader.dataset, torch.utils.data.IterableDataset),
            "workers": int(loader.num_workers),
            "persistent": bool(loader.persistent_workers),
        }
        # Loaders that are made anew for each epoch count as one.
        key = " ".join(map(str, description.values()))
        self.recorder.descriptions[key] = description
        self.recorder.count(key, "epochs", 1)
        process_config()[LOADER_KEY] = key
        return key

    def note_batch(self, key: str, iterator: Any, batch: Any) -> None:
        self.recorder.count(key, "steps", 1)
        if iterator._funnel_steps % STEPS_BETWEEN_SIZES == 0:
            self.recorder.count(key, "sized_batches", 1)
            for name, size in field_sizes(batch):
                self.recorder.count(key, "bytes " + name[:80], size)
        iterator._funnel_steps += 1

    def become_worker(self) -> None:
        info = sys.modules["torch.utils.data._utils.worker"]._worker_info
        if info is not None:
            self.recorder.worker = int(info.id)
            self.recorder.switch(process_config().get(LOADER_KEY, ""), "idle")
            # A forked worker leaves without running atexit.
            sys.modules["multiprocessing.util"].Finalize(None, self.at_exit, exitpriority=0)

    def wrap_iter(self, original: Any) -> Any:
        def __iter__(loader: Any) -> Any:
            key = self.safely(self.describe, loader) if self.sees_loop() else None
            if key is None:
                return original(loader)
            # Starting the very first epoch is a part of the job's start-up.
            has_begun = bool(self.recorder.phase)
            if has_begun:
                self.recorder.switch(key, "epoch_start")
            self.active = key
            try:
                iterator = original(loader)
            finally:
                self.active = ""
                if has_begun:
                    self.recorder.switch(key, "between")
            self.safely(lambda: vars(iterator).update(_funnel_loader=key, _funnel_steps=0))
            return iterator

        return __iter__

    def wrap_next(self, original: Any) -> Any:
        def __next__(iterator: Any) -> Any:
            key = getattr(iterator, "_funnel_loader", None)
            if key is None or not self.sees_loop():
                return original(iterator)
            recorder = self.recorder
            if recorder.phase:
                recorder.switch(key, "wait" if iterator._funnel_steps else "epoch_start")
            self.active = key
            try:
                batch = original(iterator)
            except BaseException:
                if recorder.phase:
                    recorder.switch(key, "between", ended_as="epoch_end")
                raise
            finally:
                self.active = ""
            recorder.switch(key, "step")
            self.safely(self.note_batch, key, iterator, batch)
            return batch

        return __next__

    def wrap_next_index(self, original: Any) -> Any:
        def _next_index(iterator: Any) -> Any:
            index = original(iterator)
            if self.active and type(index) is list:
                self.recorder.count(self.active, "index_batches", 1)
                self.recorder.count(self.active, "indexes", len(index))
            return index

        return _next_index

    def wrap_fetch(self, original: Any) -> Any:
        def fetch(fetcher: Any, index: Any) -> Any:
            recorder = self.recorder
            if recorder.worker is None:
                self.safely(self.become_worker)
            if recorder.phase != "idle" or not recorder.is_on:
                return original(fetcher, index)
            recorder.switch(recorder.loader, "fetch")
            try:
                batch = original(fetcher, index)
            finally:
                recorder.switch(recorder.loader, "idle")
            recorder.count(recorder.loader, "fetches", 1)
            return batch

        return fetch

    def install(self, module: Any) -> None:
        for owner, name, wrap in (
            (module.DataLoader, "__iter__", self.wrap_iter),
            (module._BaseDataLoaderIter, "__next__", self.wrap_next),
            (module._BaseDataLoaderIter, "_next_index", self.wrap_next_index),
            (module._utils.fetch._MapDatasetFetcher, "fetch", self.wrap_fetch),
            (module._utils.fetch._IterableDatasetFetcher, "fetch", self.wrap_fetch),
        ):
            self.originals.append((owner, name, getattr(owner, name)))
            replace(owner, name, wrap)
        os.register_at_fork(after_in_child=self.forget_parent)
        if folder := os.environ.get("FUNNEL_PROBE_TRIAL"):
            from . import trial

            trial.install(module, self, folder)

    def uninstall(self) -> None:
        for owner, name, original in self.originals:
            setattr(owner, name, original)

    def forget_parent(self) -> None:
        self.main_thread, self.active = _thread.get_ident(), ""
