"""Times the transforms inside a Compose, and a dataset's loader, one by one."""

from __future__ import annotations

import gc
from collections import Counter
from time import perf_counter
from typing import Any

LOADING = "read and decode"
LONGEST_NAME = 80


class Clock:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        # A part that runs inside another belongs to the outer one.
        self.running = False

    def time(self, name: str, function: Any, args: Any, kwargs: Any) -> Any:
        if self.running:
            return function(*args, **kwargs)
        self.running = True
        start = perf_counter()
        try:
            return function(*args, **kwargs)
        finally:
            self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - start
            self.running = False

    def take(self) -> dict[str, float]:
        seconds, self.seconds = self.seconds, {}
        return seconds


CLOCK = Clock()


class Timed:
    """Stands in for a part, also to isinstance, and to code that reads or sets its attributes."""

    def __init__(self, part: Any, name: str) -> None:
        vars(self).update(
            _funnel_part=part, _funnel_name=name, _funnel_decodes=library_of(part) == "torchvision"
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Pillow decodes an opened file at its first use, which is no fault of that transform's.
        if self._funnel_decodes and args and type(args[0]).__name__.endswith("ImageFile"):
            CLOCK.time(LOADING, args[0].load, (), {})
        return CLOCK.time(self._funnel_name, self._funnel_part, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_funnel_part"], name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._funnel_part, name, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Timed, (self._funnel_part, self._funnel_name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._funnel_part)


def library_of(value: Any) -> str:
    """The transform library that its class comes from or extends, if any."""
    packages = {str(each.__module__).partition(".")[0] for each in type(value).__mro__}
    return next((name for name in ("torchvision", "albumentations") if name in packages), "")


def is_compose(kind: type) -> bool:
    return any(each.__name__ == "Compose" for each in type.mro(kind))


def name_of(part: Any) -> str:
    inner = getattr(part, "lambd", None) or getattr(part, "func", None) or part
    name = str(getattr(inner, "__name__", type(inner).__name__))
    children = getattr(part, "transforms", None)
    if type(children).__name__ in ("list", "tuple", "ModuleList"):
        name += f"({', '.join(map(name_of, children or ()))})"
    return name[:LONGEST_NAME]


def time_composes() -> None:
    """Every one that exists, so that it does not matter where the user's code keeps it."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if is_compose(kind)}
    composes = [
        each
        for each in objects
        if type(each) in kinds and type(getattr(each, "transforms", None)) in (list, tuple)
    ]
    # All names first, while no part has been replaced.
    names = [[name_of(part) for part in compose.transforms] for compose in composes]
    for compose, own_names in zip(composes, names):
        seen: Counter[str] = Counter()
        parts = []
        for part, name in zip(compose.transforms, own_names):
            seen[name] += 1
            unique = name if seen[name] == 1 else f"{name} ({seen[name]})"
            parts.append(part if type(part) in kinds else Timed(part, unique))
        compose.transforms = parts


def time_loaders(dataset: Any) -> None:
    """Of an ImageFolder or its like, also inside a Subset or a ConcatDataset."""
    attributes = getattr(dataset, "__dict__", {})
    if callable(attributes.get("loader")) and type(attributes["loader"]) is not Timed:
        attributes["loader"] = Timed(attributes["loader"], LOADING)
    inner = attributes.get("datasets")
    for each in inner if isinstance(inner, list) else [attributes.get("dataset")]:
        if each is not None:
            time_loaders(each)
