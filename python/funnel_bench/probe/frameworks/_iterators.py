"""For a loader that hands out an iterator of a class of its own."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from ..batches import Epoch, is_in_loader
from ..patching import replace
from ..recorder import RECORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def time_iterator(loader_class: Any, iterator_class: Any, epoch_of: Callable[[Any], Epoch]) -> None:
    """The two classes may be one. `epoch_of` is given the loader."""
    package = loader_class.__module__.partition(".")[0]
    # Not an attribute, which would be copied and pickled with the iterator.
    epochs: WeakKeyDictionary[Any, Epoch] = WeakKeyDictionary()

    def wrap_iter(original: Any) -> Any:
        def __iter__(loader: Any) -> Any:
            epoch = None if is_in_loader() else RECORDER.safely(package, epoch_of, loader)
            if epoch is None:
                return original(loader)
            iterator = epoch.open(original, loader)
            RECORDER.safely(package, epochs.__setitem__, iterator, epoch)
            return iterator

        return __iter__

    def wrap_next(original: Any) -> Any:
        def __next__(iterator: Any) -> Any:
            epoch = RECORDER.safely(package, epochs.get, iterator)
            return epoch.take(original, iterator) if epoch else original(iterator)

        return __next__

    replace(loader_class, "__iter__", wrap_iter)
    replace(iterator_class, "__next__", wrap_next)
