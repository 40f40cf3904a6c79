"""Times the hand-over of batches, for any kind of loader."""

from __future__ import annotations

import os
import sys
from collections import deque

from . import cycles, growth, loops
from .patching import replace
from .recorder import RECORDER, now, raise_if_the_jobs, thread_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, ClassVar

# multiprocessing hands its _config on to a child, however that is started.
LOADER_KEY = "funnel_loader"
BATCHES_BETWEEN_SIZES = 64
ENDINGS = ("StopIteration", "OutOfRangeError", "Exhausted")
ARRAY_PACKAGES = ("torch", "numpy", "tensorflow", "jax", "fastai", "grain")
# By thread: the outermost loader that it is in. Those inside it are not timed apart.
ACTIVE: dict[int, Epoch] = {}
os.register_at_fork(after_in_child=ACTIVE.clear)


def process_config() -> dict[str, Any]:
    processes = sys.modules.get("multiprocessing.process")
    config: dict[str, Any] = processes.current_process()._config if processes else {}
    return config


def is_in_loader() -> bool:
    """In a loader's call, or in a process that one has started."""
    return thread_id() in ACTIVE or (LOADER_KEY in process_config() and not ACTIVE)


def arrays_in(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """A batch's tensors and arrays, by key or index. It runs none of the user's code."""
    if type(value).__module__.startswith(ARRAY_PACKAGES) and hasattr(type(value), "shape"):
        yield name, value
        return
    # Such as a UserDict, which tokenisers give.
    if type(value).__module__.startswith("transformers"):
        value = getattr(value, "data", None)
    if depth < 3 and isinstance(value, (dict, list, tuple)):
        plain: Any = list if isinstance(value, list) else tuple
        fields = dict.items(value) if isinstance(value, dict) else enumerate(plain.__iter__(value))
        for _, (key, field) in zip(range(64), fields):
            label = ascii(key) if isinstance(key, (str, int)) else "?"
            yield from arrays_in(field, f"{name}[{label}]", depth + 1)


def first_length(batch: Any) -> int:
    """The first dimension of its first array, or 0."""
    try:
        return int(next(array.shape[0] for _, array in arrays_in(batch) if len(array.shape)))
    except Exception as error:
        raise_if_the_jobs(error)
        return 0


def field_bytes(batch: Any) -> dict[str, int]:
    sizes = {}
    for name, array in arrays_in(batch):
        try:
            sizes[name[:80]] = int(array.nbytes)
        except Exception as error:  # a sparse tensor has none
            raise_if_the_jobs(error)
    return sizes


def total_bytes(batch: Any) -> int:
    return sum(field_bytes(batch).values())


class Epoch:
    """One pass over a loader."""

    # Whether some loader has given enough batches for a loop.
    has_looped = False
    # The keys of those opened since the latest batch.
    unread: ClassVar[deque[str]] = deque(maxlen=16)
    # The key and the facts of the one that ended last.
    ended: ClassVar[tuple[str, dict[str, Any]]] = ("", {})
    # Told of each batch that a thread other than the main one takes.
    in_background: ClassVar[Callable[[Epoch, Any], None]]

    def __init__(
        self, framework: str, count: Callable[[Any], int] = first_length, **facts: Any
    ) -> None:
        """`count` gives a batch's items, or 0. The facts are those of `describe`."""
        self.framework, self.count, self.facts = framework, count, facts
        self.key: str = RECORDER.safely(framework, self.announce) or ""
        self.batches = 0
        # The items of the batches to come, where a sampler inside tells them.
        self.sizes: deque[int] = deque(maxlen=4096)
        # Of the latest batch.
        self.items = 0
        # The framework's own object, from which a trial can make a loader with other settings.
        self.loader: Any = None
        # Whether every rank must take each batch at the same time.
        self.is_collective = False

    def announce(self) -> str:
        """Loaders that are zipped are opened alike, one after the other, and yet are two."""
        # A loop that counts steps opens its loader again at another line, when that has run out.
        if sys.exc_info()[0] is StopIteration and Epoch.ended[0] and Epoch.ended[1] == self.facts:
            return Epoch.ended[0]
        key = loops.announce(self.framework, "loader", **self.facts)
        Epoch.unread.append(key)
        if (place := Epoch.unread.count(key)) > 1:
            key = loops.announce(self.framework, "loader", **self.facts, place=place)
        return key

    def describe(self, **facts: Any) -> None:
        """Any of: dataset (a name), workers, persistent, iterable, gradients and workers_key."""
        if self.key and facts:
            RECORDER.notes.setdefault("facts", {}).setdefault(self.key, {}).update(facts)

    def timed(self, kind: str, call: Callable[..., Any], *arguments: Any) -> Any:
        if not self.key or not RECORDER.is_on or is_in_loader():
            return call(*arguments)
        start, thread, config = now(), thread_id(), process_config()
        RECORDER.send_if_due(start)
        ACTIVE[thread], config[LOADER_KEY] = self, self.key
        try:
            value = call(*arguments)
        except BaseException as error:
            # A loop may skip a bad item, and go on.
            is_end = kind != "batch" or type(error).__name__ in ENDINGS
            RECORDER.add("end" if is_end else "miss", self.key, start, now())
            Epoch.ended = self.key, self.facts
            raise
        finally:
            config.pop(LOADER_KEY, None)
            ACTIVE.pop(thread, None)
        self.record(kind, start, value)
        return value

    def record(self, kind: str, start: int, value: Any = None, end: int = 0) -> None:
        if kind == "batch":
            RECORDER.safely(self.framework, self.note_batch, value)
        end = end or now()
        RECORDER.add(kind, self.key, start, end, self.items)
        if RECORDER.on_batch and kind == "batch":
            RECORDER.on_batch(self.key, (end - start) / 1e9)

    def note_batch(self, batch: Any) -> None:
        self.batches += 1
        Epoch.unread.clear()
        if self.batches % BATCHES_BETWEEN_SIZES == 1:
            RECORDER.note("bytes", {self.key: field_bytes(batch)})
        elif self.batches == 3:
            Epoch.has_looped = True
        growth.note_size(self.key, total_bytes, batch)
        self.items = int(self.sizes.popleft() if self.sizes else self.count(batch))
        cycles.note_made(self)
        if thread_id() != os.getpid():
            Epoch.in_background(self, batch)

    def open(self, start: Callable[..., Any], *arguments: Any) -> Any:
        """Times what starts the pass, such as iter(loader)."""
        return self.timed("open", start, *arguments)

    def take(self, pull: Callable[..., Any], *arguments: Any) -> Any:
        """Times what gives one batch, such as next(iterator). One of the ENDINGS ends the pass."""
        if not self.key or is_in_loader():
            return pull(*arguments)
        if RECORDER.conductor:
            batch = RECORDER.conductor.take(self, lambda: self.timed("batch", pull, *arguments))
        else:
            batch = self.timed("batch", pull, *arguments)
        cycles.note_handed_over(self)
        return batch

    def note_taken(self, kind: str, start: int, end: int, value: Any = None) -> None:
        """For a batch that has reached the loop in a way that cannot be stepped into."""
        self.record(kind, start, value, end)
        RECORDER.send_if_due(end)
        if kind == "batch":
            cycles.note_handed_over(self)
            if RECORDER.conductor:
                RECORDER.conductor.note_batch(self, (end - start) / 1e9)

    def each(self, batches: Iterable[Any]) -> Iterator[Any]:
        """Stands in for a generator."""
        iterator = self.open(iter, batches)
        try:
            while True:
                # Not through a variable, which would keep the batch alive for a step longer.
                yield self.take(next, iterator)
        except StopIteration:
            return
        finally:
            getattr(iterator, "close", int)()


def time_generator(loader_class: Any, epoch_of: Callable[[Any], Epoch]) -> None:
    """For a loader whose __iter__ is a generator. `epoch_of` is given the loader."""

    def wrap(original: Any) -> Any:
        def __iter__(loader: Any) -> Any:
            package = loader_class.__module__.partition(".")[0]
            epoch = None if is_in_loader() else RECORDER.safely(package, epoch_of, loader)
            batches = original(loader)
            return epoch.each(batches) if epoch else batches

        return __iter__

    replace(loader_class, "__iter__", wrap)
