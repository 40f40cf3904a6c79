"""Tells from two calls in a row which argument is the batch, and whether the function trains.

JAX has no optimiser to ask. A function trains if it is given back the weights that it returned.
"""

from __future__ import annotations

import sys
from math import prod
from weakref import ref

from ... import batches, steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CALLS_BETWEEN_LOOKS = 256
MOST_FUNCTIONS = 1024
# The shapes that lax.scan has run over. Their first axis counts steps, and not items.
SCANNED: set[tuple[int, ...]] = set()


def leaves_of(tree: Any) -> list[Any]:
    leaves = sys.modules["jax"].tree_util.tree_leaves(tree)
    return [leaf for leaf in leaves if getattr(leaf, "shape", ()) and hasattr(leaf, "dtype")]


def note_scanned(tree: Any) -> None:
    SCANNED.update(leaf.shape for leaf in leaves_of(tree))


class Seen:
    """Knows arrays again, without keeping them alive."""

    def __init__(self, tree: Any = None) -> None:
        self.arrays = {id(leaf): ref(leaf) for leaf in leaves_of(tree)}

    def __contains__(self, array: Any) -> bool:
        return id(array) in self.arrays and self.arrays[id(array)]() is array


class Calls:
    def __init__(self, batch_axes: int) -> None:
        self.batch_axes = batch_axes
        self.count = 0
        self.given, self.returned = Seen(), Seen()
        self.trains = False
        # The argument that holds the batch, and the place among its leaves where it holds more.
        self.place: tuple[int, int] | None = None

    def length_of(self, array: Any) -> int:
        return int(prod(array.shape[: self.batch_axes]))

    def look(self, arguments: tuple[Any, ...], result: Any) -> None:
        shapes = {(leaf.shape, leaf.dtype) for leaf in leaves_of(result)}
        on_host, on_device = {}, {}
        for index, argument in enumerate(arguments):
            for place, leaf in enumerate(leaves_of(argument)):
                if leaf in self.returned:
                    self.trains |= len(leaf.shape) > self.batch_axes
                elif leaf in self.given or (leaf.shape[-1:] == (2,) and leaf.dtype == "uint32"):
                    continue  # constant, or a key for random numbers
                elif type(leaf).__module__ == "numpy":
                    on_host[index, place] = self.length_of(leaf)
                # Weights that are updated elsewhere have the shapes of the gradients.
                elif (leaf.shape, leaf.dtype) not in shapes:
                    on_device[index, place] = self.length_of(leaf)
        lengths = on_host or on_device
        self.place = next(iter(lengths)) if len(set(lengths.values())) == 1 else None

    def items_in(self, arguments: tuple[Any, ...]) -> int:
        if self.place is None or self.place[0] >= len(arguments):
            return 0
        leaves = leaves_of(arguments[self.place[0]])[self.place[1] :]
        is_batch = leaves and leaves[0].shape[self.batch_axes - 1 :] not in SCANNED
        return self.length_of(leaves[0]) if is_batch else 0

    def note(self, arguments: tuple[Any, ...], result: Any) -> None:
        if batches.is_in_loader():
            return
        self.count += 1
        if self.count % CALLS_BETWEEN_LOOKS == 1:
            self.given, self.returned = Seen(arguments), Seen(result)
        elif self.count % CALLS_BETWEEN_LOOKS == 2:
            self.look(arguments, result)
        # A function that is called once, such as the one that makes the weights, is no loop.
        kind = "optimizer" if self.trains else "model"
        if self.count > 1 and steps.MARKS.is_beat(kind, self):
            steps.MARKS.add("jax", kind, self.items_in(arguments))


KNOWN: dict[tuple[Any, str], Calls] = {}


def calls_of(source: Any, batch_axes: int) -> Calls:
    """A function that is compiled anew for each step is still one function."""
    source = getattr(source, "func", source)
    key = getattr(source, "__code__", type(source)), str(getattr(source, "__qualname__", ""))
    if len(KNOWN) > MOST_FUNCTIONS:
        KNOWN.clear()
    return KNOWN.setdefault(key, Calls(batch_axes))
