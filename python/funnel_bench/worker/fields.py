"""Carries an item's other fields, as an attachment, beside the one array that stages work on."""

from __future__ import annotations

import copy
import io
import pickle
import sys
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from . import values

# Stands for the array, in what is attached.
DATA = Ellipsis
NOT_RUN = (
    "Not measured: the DataLoader's collate_fn, its transfer of batches between processes, and "
    "the start of each epoch. To include them, return the DataLoader."
)


def fields_of(item: Any) -> Iterator[Any]:
    """Every value in nested dicts and tuples."""
    if isinstance(item, Mapping):
        for value in item.values():
            yield from fields_of(value)
    elif values.is_record(item):
        for value in item:
            yield from fields_of(value)
    else:
        yield item


def swapped(item: Any, old: Any, new: Any) -> Any:
    """The same structure, with one value in place of another."""
    if item is old:
        return new
    if isinstance(item, Mapping):
        changed = copy.copy(item) if isinstance(item, MutableMapping) else dict(item)
        for key, value in item.items():
            changed[key] = swapped(value, old, new)
        return changed
    if values.is_record(item):
        parts = [swapped(value, old, new) for value in item]
        return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)
    return item


def has_data(item: Any) -> bool:
    return any(field is DATA for field in fields_of(item))


class Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A tensor's own way is slow, and takes along all the storage that it is a view of."""
        if values.is_instance(value, "torch", "Tensor"):
            try:
                return sys.modules["torch"].from_numpy, (value.numpy(),)
            except (TypeError, RuntimeError):
                pass
        return NotImplemented


def packed(item: Any, is_batch: bool) -> bytes:
    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump((is_batch, item))
    return file.getvalue()


def unpacked(view: memoryview) -> tuple[bool, Any]:
    """Only a worker of this run has written it."""
    is_batch, item = pickle.loads(view)
    return is_batch, item


def collated(items: list[Any]) -> Any:
    """As a DataLoader would by default. Items that it cannot stack stay a list."""
    if "torch" in sys.modules:
        try:
            return sys.modules["torch"].utils.data.default_collate(items)
        except (TypeError, RuntimeError, KeyError):
            pass
    return items


def gathered(items: list[Any], batch: Any) -> Any:
    """The items' fields as one batch, with the stacked array in its place."""
    first = items[0]
    if first is DATA:
        return batch
    if all(isinstance(item, Mapping) and item.keys() == first.keys() for item in items):
        return {key: gathered([item[key] for item in items], batch) for key in first}
    if has_data(first) and all(
        values.is_record(item) and len(item) == len(first) for item in items
    ):
        return [gathered(list(column), batch) for column in zip(*items)]
    return collated(items)
