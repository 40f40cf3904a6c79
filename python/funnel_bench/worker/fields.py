"""Says what of a dataset's items, and of a DataLoader's work, a measurement leaves out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from . import values

MOST_NAMED = 5
NOT_RUN = (
    "Not measured: the DataLoader's collate_fn, its transfer of batches between processes, and "
    "the start of each epoch."
)


def fields_of(item: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in nested dicts and tuples, by the expression that selects it."""
    if isinstance(item, Mapping):
        for key, value in item.items():
            yield from fields_of(value, f"{name}.{key}" if name else str(key))
    elif values.is_record(item):
        for index, value in enumerate(item):
            yield from fields_of(value, f"{name or 'item'}[{index}]")
    else:
        yield name, item


def bytes_in(value: Any) -> int:
    size = len(value) if isinstance(value, (bytes, bytearray)) else getattr(value, "nbytes", 0)
    return size if isinstance(size, int) else 0


def dropped_from(item: Any) -> list[str]:
    """The fields other than the data and the class, the largest first."""
    data, label = values.split(item)
    others = [(name, value) for name, value in fields_of(item) if value is not data]
    if label >= 0:
        # Small integers are one object, so only one of the fields that hold it is the class.
        same = [field for field in others if field[1] is values.label_in(item)]
        same.sort(key=lambda field: field[0] not in values.LABEL_KEYS)
        others = [field for field in others if not same or field is not same[0]]
    others.sort(key=lambda field: -bytes_in(field[1]))
    return [
        f"{name} ({bytes_in(value) / 1e6:.1f} MB)" if bytes_in(value) >= 100_000 else name
        for name, value in others
    ]


def caveat_for(item: Any) -> str:
    dropped = dropped_from(item)
    if not dropped:
        return NOT_RUN
    more = f" and {len(dropped) - MOST_NAMED} more" if len(dropped) > MOST_NAMED else ""
    return f"Dropped from each item: {', '.join(dropped[:MOST_NAMED])}{more}. {NOT_RUN}"
