"""A loader that a background thread reads. The loop then waits for that thread's queue or future.

Neither is touched until a thread other than the main one takes a batch.
"""

from __future__ import annotations

import sys
from weakref import WeakKeyDictionary

from .batches import Epoch, arrays_in, is_in_loader
from .patching import UNDO, replace
from .recorder import RECORDER, now, thread_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The module, the class, the method that puts a batch in, and the one that takes it out.
CARRIERS = (
    ("queue", "Queue", "put", "get"),
    ("concurrent.futures", "Future", "set_result", "result"),
)
MOST_KEPT = 1024
QUICK_NANOSECONDS = 1_000_000
PATCHED: set[str] = set()
# By thread: the pass whose batch it holds, that batch's first shape, and when it came.
HELD: dict[int, tuple[Epoch, object, int]] = {}
# By the id of a batch that has been put in: its pass and its items.
CARRIED: dict[int, tuple[Epoch, int]] = {}
# By carrier: the pass that it gave a batch of last, and the thread that fills it.
SOURCES: WeakKeyDictionary[Any, tuple[Epoch, int]] = WeakKeyDictionary()
# By such a pass: the same one as the loop sees it.
RELAYS: WeakKeyDictionary[Epoch, Epoch] = WeakKeyDictionary()


def first_shape(value: Any) -> object:
    return next((tuple(array.shape) for _, array in arrays_in(value)), None)


def note_put(carrier: Any, value: Any) -> None:
    if not is_in_loader() and (shape := first_shape(value)) is not None:
        source, own_shape, taken = HELD.pop(thread_id())
        # A thread that has worked it into something else, as a model does, is the loop itself.
        if shape != own_shape and now() - taken > QUICK_NANOSECONDS:
            return
        if len(CARRIED) > MOST_KEPT:
            del CARRIED[next(iter(CARRIED))]
        CARRIED[id(value)] = source, source.items
        SOURCES.setdefault(carrier, (source, thread_id()))


def relay_of(source: Epoch, start: int) -> Epoch:
    if source not in RELAYS:
        facts = {**source.facts, "dataset": "a background thread", "pytorch_loader": False}
        RELAYS[source] = relay = Epoch(source.framework, **facts)
        relay.describe(workers_key=source.key)
        RECORDER.add("open", relay.key, start, start)
    return RELAYS[source]


def note_get(carrier: Any, start: int, kind: str, value: Any) -> None:
    source, feeder = SOURCES.get(carrier, (None, 0))
    if source is None:
        return
    carried = CARRIED.pop(id(value), None)
    if feeder == thread_id() or is_in_loader():
        return
    if carried:
        source, items = carried
        SOURCES[carrier] = source, feeder
        relay_of(source, start).sizes.append(items)
    elif kind == "batch":  # such as the None that follows the last batch
        kind = "end"
    relay_of(source, start).note_taken(kind, start, now(), value)


def wrap_put(original: Any) -> Any:
    def put(self: Any, *arguments: Any, **keys: Any) -> Any:
        if arguments and thread_id() in HELD:
            RECORDER.safely("threading", note_put, self, arguments[0])
        return original(self, *arguments, **keys)

    return put


def wrap_get(original: Any) -> Any:
    def get(self: Any, *arguments: Any, **keys: Any) -> Any:
        # It misses if its time runs out.
        start, kind, value = now(), "miss", None
        try:
            value = original(self, *arguments, **keys)
            kind = "batch"
        finally:
            RECORDER.safely("threading", note_get, self, start, kind, value)
        return value

    return get


def note_batch(epoch: Epoch, batch: Any) -> None:
    if len(HELD) > MOST_KEPT:
        HELD.clear()
    HELD[thread_id()] = epoch, first_shape(batch), now()
    for module, name, put, get in CARRIERS:
        if module not in PATCHED and module in sys.modules:
            PATCHED.add(module)
            UNDO.append(PATCHED.clear)
            replace(getattr(sys.modules[module], name), put, wrap_put)
            replace(getattr(sys.modules[module], name), get, wrap_get)


Epoch.in_background = note_batch
