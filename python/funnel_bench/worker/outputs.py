"""Writes what the user's code gave: its main array, and then the rest as an attachment."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import fields, values
from .channel import NOTHING, Format
from .errors import BadValue

if TYPE_CHECKING:
    from .memory import Area


def is_image(data: Any, batched: bool) -> bool:
    shape = (
        tuple(data.shape)[batched:] if hasattr(data, "shape") and not callable(data.shape) else ()
    )
    return values.is_instance(data, "PIL.Image", "Image") or (
        len(shape) == 3 and min(shape[0], shape[2]) <= 4
    )


def token_counters(batch: Any) -> dict[str, float]:
    """By the names that Hugging Face's tokenisers use."""
    mask = batch.get("attention_mask") if isinstance(batch, Mapping) else None
    if mask is None or len(getattr(mask, "shape", ())) != 2:
        return {}
    tokens, places = int((mask != 0).sum()), int(mask.shape[0] * mask.shape[1])
    return {"tokens": tokens, "places": places, "padding": places - tokens}


class Outputs:
    def __init__(self, outbox: Area, gives_image: bool, start: dict[str, Any]) -> None:
        self._outbox, self._gives_image = outbox, gives_image
        self._wants_bytes: bool = start["wants_bytes"]
        self._is_unread: bool = start["is_unread"]
        self._fields_are_read: bool = start["fields_are_read"]
        self._batch_size: int = start["sweep"]["batch_size"]
        self._is_first = True

    def _placeholder(self, *shape: int) -> Format:
        self._outbox.view(shape[0])[:] = bytes(shape[0])
        return "uint8", shape, ""

    def _attach(self, item: Any, is_batch: bool, extras: dict[str, Any]) -> int:
        try:
            content = fields.packed(item, is_batch)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            extras["warnings"] = {
                "fields_dropped": "Only each item's main array is passed on, since its other "
                f"fields cannot be pickled: {error}."
            }
            return 0
        start = self._outbox.used
        self._outbox.view(start + len(content))[start:] = content
        return len(content)

    def write_item(
        self, item: Any, is_source: bool, replaces_text: bool, extras: dict[str, Any]
    ) -> tuple[Format, int, int]:
        """Gives the format, the label and the attachment's size."""
        data, label = values.split(item)
        if data is None:
            return NOTHING, -1, 0
        is_text = isinstance(data, str)
        if is_text and not self._wants_bytes and (self._is_unread or self._fields_are_read):
            given, rest = self._placeholder(1), item
        else:
            given = values.write(
                data.encode() if is_text and self._wants_bytes else data,
                self._outbox,
                self._gives_image,
            )
            is_plain = item is data or (
                not self._fields_are_read and type(item) is tuple and len(item) == 2 and label >= 0
            )
            rest = fields.DATA if is_plain else fields.swapped(item, data, fields.DATA)
        if is_source and self._is_first:
            self._is_first, extras["facts"] = False, {"caveat": fields.NOT_RUN}
            if given[0] != "bytes":
                extras["facts"]["item"] = (
                    "image" if self._gives_image or is_image(data, False) else "sample"
                )
        must_attach = rest is not fields.DATA or replaces_text
        return given, label, self._attach(rest, False, extras) if must_attach else 0

    def write_batch(
        self, count: int, batch: Any, extras: dict[str, Any]
    ) -> tuple[Format, int, int]:
        data = values.split(batch)[0]
        shape = getattr(data, "shape", ())
        if not self._is_unread and not callable(shape) and tuple(shape)[:1] == (count,):
            given, rest = (
                values.write(data, self._outbox, False),
                fields.swapped(batch, data, fields.DATA),
            )
            given = (given[0], given[1], values.layout_of(tuple(given[1])[1:]))
        elif self._is_unread or self._fields_are_read:
            given, rest = self._placeholder(count, 1), batch
        else:
            raise BadValue(
                f"its batch of {count} has no array with a row for each item, which the "
                "next stage needs"
            )
        extras["counters"] = token_counters(batch)
        if self._is_first:
            self._is_first = False
            extras["facts"] = {"item": "image" if is_image(data, True) else "sample"}
            if extras["counters"]:
                extras["facts"]["unit"] = "tokens"
            if count != self._batch_size:
                extras["warnings"] = {
                    "own_batch_size": f"The loader's first batch has {count} items, whatever the "
                    "sweep's batch_size says. Items are counted as they come."
                }
        return given, -1, self._attach(rest, True, extras) if self._fields_are_read else 0
