"""The explicit transform that does the work of a dataset's first ones, as it is typed."""

from __future__ import annotations

from typing import Any

from .proposal import transforms_of


def first_steps(transform: Any) -> list[Any]:
    """Those of torchvision's own that it begins with."""
    steps, later = [], [transform]
    while later and str(type(later[0]).__module__).startswith("torchvision.transforms"):
        step = later.pop(0)
        if type(step).__name__ == "Compose":
            later[:0] = step.transforms
        else:
            steps.append(step)
    return steps


def size_text(size: Any) -> str:
    height, width = size
    return str(height if height == width else (height, width))


def replacement_for(steps: list[Any]) -> tuple[str, str] | None:
    """The call, and what it replaces."""
    names = [type(step).__name__ for step in steps[:2]]
    way = getattr(steps[0], "interpolation", None) if steps else None
    way = getattr(way, "value", way)
    if way not in ("bilinear", "bicubic"):
        return None
    first, more = steps[0], ', interpolation="bicubic"' * (way == "bicubic")
    if names[0] == "RandomResizedCrop":
        text = size_text(first.size)
        for name, usual in (("scale", (0.08, 1.0)), ("ratio", (3 / 4, 4 / 3))):
            if (value := tuple(getattr(first, name))) != usual:
                text += f", {name}={value}"
        return f"DecodeRandomCrop({text}{more})", names[0]
    if names == ["Resize", "CenterCrop"] and first.max_size is None:
        sides = (first.size,) if isinstance(first.size, int) else tuple(first.size)
        resize = sides[0] if len(sides) == 1 else sides
        return f"DecodeCenterCrop({resize}, {size_text(steps[1].size)}{more})", " and ".join(names)
    return None


def explicit_transform(source: Any) -> str:
    """Nothing if the dataset has no such transform, or several."""
    found = {replacement_for(first_steps(each)) for each in transforms_of(source.dataset)}
    edits = [edit for edit in found if edit]
    if len(edits) != 1:
        return ""
    use = 'use load(path) for Image.open(path).convert("RGB")'
    use = "pass ImageFolder(..., loader=load)" if source.name == "ImageFolder" else use
    return f"load = funnel_bench.{edits[0][0]}.image  # {use}, and drop {edits[0][1]}"
