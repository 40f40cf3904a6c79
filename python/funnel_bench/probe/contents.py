"""Copies and compares items and batches, whatever objects they are made of."""

from __future__ import annotations

import hashlib
import io
import pickle
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

CODE = (type, FunctionType, BuiltinFunctionType, ModuleType)
IMMUTABLE_PACKAGES = ("tensorflow", "jax")


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def is_whole(value: Any) -> bool:
    is_immutable = str(type(value).__module__).startswith(IMMUTABLE_PACKAGES)
    return is_immutable or is_tensor(value) or is_array(value) or isinstance(value, CODE)


class Walker(pickle.Pickler):
    """Pickle knows the way through any object. This sets the leaves aside as it goes."""

    def __init__(self, value: Any, is_leaf: Callable[[Any], bool]) -> None:
        self.frame = io.BytesIO()
        super().__init__(self.frame, pickle.HIGHEST_PROTOCOL)
        self.is_leaf = is_leaf
        self.leaves: list[Any] = []
        self.dump(value)

    def persistent_id(self, value: Any) -> int | None:
        if not self.is_leaf(value):
            return None
        self.leaves.append(value)
        return len(self.leaves) - 1


def copied(batch: Any) -> Any:
    """Raises if it holds something that cannot be copied."""
    walker = Walker(batch, is_whole)

    class Builder(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            leaf = walker.leaves[place]
            if is_tensor(leaf):
                return leaf.clone().pin_memory() if leaf.is_pinned() else leaf.clone()
            return leaf.copy("K") if is_array(leaf) else leaf

    return Builder(io.BytesIO(walker.frame.getvalue())).load()


def tensors_in(batch: Any) -> list[Any]:
    return [leaf for leaf in Walker(batch, is_whole).leaves if is_tensor(leaf)]


def bytes_of(leaf: Any) -> bytes:
    if is_tensor(leaf):
        flat = leaf.detach().cpu().contiguous().reshape(-1)
        return bytes(flat.view(sys.modules["torch"].uint8).numpy())
    return bytes(leaf.tobytes()) if is_array(leaf) else ascii(leaf).encode()


def field_digests(item: Any) -> list[str]:
    """One for each array, number and text in it."""
    try:
        walker = Walker(
            item, lambda one: isinstance(one, (int, float, str, bytes)) or is_whole(one)
        )
        contents = map(bytes_of, walker.leaves)
        return [hashlib.sha256(content).hexdigest() for content in contents]
    except Exception:
        return [hashlib.sha256(ascii(item).encode()).hexdigest()]


def digest(item: Any) -> str:
    return hashlib.sha256("".join(field_digests(item)).encode()).hexdigest()


def agree(first: list[list[str]], again: list[list[str]], other: list[list[str]]) -> bool:
    """Each has the field digests of the same items. Only fields that are not random count."""
    fields = range(min(map(len, first + again), default=0))
    steady = [at for at in fields if all(a[at] == b[at] for a, b in zip(first, again))]
    return len(first) == len(other) and all(
        at < len(b) and a[at] == b[at] for a, b in zip(first, other) for at in steady
    )
