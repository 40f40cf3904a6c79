"""The three things that the user's code can be: a transform, a dataset or a model."""

from __future__ import annotations

import hashlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import parts
from .errors import BadInput
from .loaders import is_data_loader, is_loader
from .loading import Signature

# A loader's parameters that are given a value of the sweep's.
SWEPT = {"batch_size": "batch_size", "num_workers": "workers", "threads": "workers"}


class Role:
    def __init__(self, target: Any, settings: dict[str, Any]) -> None:
        self.target = target
        self.label: str = settings["label"]
        self.settings = settings
        # See values.read.
        self.input: str = settings["input"]

    def signature(self) -> Signature:
        settings = self.settings
        return Signature(self.target, self.label, settings["arguments"], settings["image_size"])

    def choose_input(self, signature: Signature, otherwise: str) -> None:
        annotation = signature.first_annotation()
        signs = (("PIL", "pil"), ("Image.Image", "pil"), ("Tensor", "tensor"), ("rray", "array"))
        if self.input == "auto":
            self.input = next((kind for sign, kind in signs if sign in annotation), otherwise)

    def function_signature(self) -> Signature:
        if inspect.isclass(self.target):
            raise BadInput(f"{self.label} is a class. Name an instance of it, or a function.")
        return self.signature()


class Transform(Role):
    def __init__(self, target: Any, settings: dict[str, Any]) -> None:
        super().__init__(target, settings)
        signature = self.function_signature()
        self._keywords = signature.keywords
        self._library = parts.library_of(target)
        if not self._library:
            signature.require("item")
        if self._library == "torchvision" and self.input == "auto":
            self.input = "pil or tensor"
        self.choose_input(signature, "array")

    def __call__(self, item: Any) -> Any:
        if self._library == "albumentations":
            return self.target(image=item, **self._keywords)
        return self.target(item, **self._keywords)


class Model(Role):
    def __init__(self, target: Any, settings: dict[str, Any]) -> None:
        super().__init__(target, settings)
        signature = self.function_signature()
        self._keywords = signature.keywords
        self.takes_fields = "fields" in signature.parameters and "fields" not in self._keywords
        signature.supply({"fields": None} if self.takes_fields else {})
        second = signature.positional[1:2]
        self.takes_labels = any(each.default is each.empty for each in second)
        signature.require("batch", *["labels"] * self.takes_labels)
        self.choose_input(signature, "tensor" if "torch" in sys.modules else "array")
        if self.input == "pil":
            raise BadInput(f"{self.label} gets a batch, which cannot be a PIL image")

    def __call__(self, *values: Any, fields: Any = None) -> Any:
        if self.takes_fields:
            self._keywords["fields"] = fields
        return self.target(*values, **self._keywords)


def is_indexed(value: Any) -> bool:
    kinds = [each.__name__ for each in type(value).__mro__]
    return (
        hasattr(type(value), "__len__")
        and hasattr(type(value), "__getitem__")
        and not {"IterableDataset", "str", "dict"}.intersection(kinds)
    )


class Dataset(Role):
    def __init__(self, target: Any, settings: dict[str, Any]) -> None:
        super().__init__(target, settings)
        self.uses_root = self.takes_sizes = False
        self.is_made = not is_indexed(target) and (inspect.isclass(target) or not is_loader(target))
        self.items = self.make(settings["sweep"], every_size=False)
        self.gives_batches = not is_indexed(self.items)
        if self.gives_batches and not is_loader(self.items):
            raise BadInput(
                f"{self.label} returned a {type(self.items).__name__}, not a dataset, a DataLoader "
                'or an iterable of batches. If it is a transform or a model, set "role".'
            )
        dataset = self.items.dataset if is_data_loader(self.items) else self.items
        self.count = len(dataset) if is_indexed(dataset) else 0
        if self.count == 0 and is_indexed(dataset):
            raise BadInput(f"the dataset from {self.label} is empty")
        if not self.gives_batches:
            parts.time_loaders(self.items)

    def make(self, sweep: dict[str, int], every_size: bool) -> Any:
        """Until it is known to make a loader, the function keeps its own defaults for the sizes."""
        if not self.is_made:
            return self.target
        signature = self.signature()
        wanted = [
            each
            for each in signature.parameters.values()
            if each.name in SWEPT and each.name not in signature.keywords
        ]
        signature.supply(
            {
                each.name: sweep[SWEPT[each.name]]
                if every_size or each.default is each.empty
                else each.default
                for each in wanted
            }
        )
        self.takes_sizes = bool(wanted)
        self.uses_root = bool(signature.positional) or signature.is_open
        signature.require(*["root"] * self.uses_root)
        roots = [os.fsdecode(bytes.fromhex(self.settings["root"]))] * self.uses_root
        return self.target(*roots, **signature.keywords)

    def loader_maker(self, sweep: dict[str, int]) -> Callable[[], Any]:
        """What was made at first will do, unless it needs the sizes or can be used up."""
        if self.takes_sizes or isinstance(self.items, Iterator):
            return lambda: self.make(sweep, every_size=True)
        return lambda: self.items

    def file_of(self, index: int) -> str | None:
        """Where the dataset lists its files as an ImageFolder does."""
        samples = getattr(self.items, "samples", None)
        if not isinstance(samples, list) or len(samples) != self.count:
            return None
        path = samples[index][0] if isinstance(samples[index], tuple) else samples[index]
        return str(path) if isinstance(path, (str, Path)) else None

    def describe(self) -> dict[str, Any]:
        described = {"count": self.count, "uses_root": self.uses_root}
        if self.gives_batches:
            return {**described, "gives_batches": True}
        files = [self.file_of(index) for index in range(0, self.count, -(-self.count // 256))]
        try:
            sizes = [Path(file).stat().st_size for file in files if file]
        except OSError:
            return described
        if not sizes:
            return described
        digest = hashlib.sha256(repr((self.count, sizes)).encode()).hexdigest()
        return {
            **described,
            "fingerprint": digest[:32],
            "median_bytes": sorted(sizes)[len(sizes) // 2],
        }


ROLES = {"transform": Transform, "dataset": Dataset, "model": Model}
