"""v2's advised order: make a tensor of bytes, and only then resize, crop and flip it.

Those steps draw the same random numbers for an image, so they are given that instead.
"""

from __future__ import annotations

import sys
from typing import Any

from .decoder import MOST_SIDE
from .recipe import FILTERS, LEFT_RIGHT, Recipe
from .tables import LEAST_SIDE, TO_BYTES, is_as_shipped, name_of

RESIZES = ("Resize", "RandomResizedCrop")
CROPS = ("CenterCrop", "RandomCrop")
FLIPS = ("RandomHorizontalFlip", "RandomVerticalFlip")


def is_v2(step: Any, names: tuple[str, ...]) -> bool:
    return name_of(step) in names and ".v2." in type(step).__module__ and is_as_shipped(step)


def sides_of(step: Any) -> tuple[int, int] | None:
    """Nothing for a size that the job has since set in another form, such as a bare number."""
    size = step.size
    is_usual = isinstance(size, (list, tuple)) and len(size) in (1, 2)
    return (size[0], size[-1]) if is_usual else None


def sides_after(resize: Any) -> Any:
    """The least height and width, or nothing if it would resize an image otherwise."""
    way = getattr(resize.interpolation, "value", resize.interpolation)
    is_alike = resize.antialias is True and way in FILTERS.values()
    return sides_of(resize) if is_alike and not getattr(resize, "max_size", None) else None


def reshaping_in(steps: Any, recipe: Recipe) -> list[Any]:
    """Those after the first: a resize, and then flips, and crops that need no padding."""
    if len(steps) < 2 or name_of(steps[0]) not in TO_BYTES or not is_v2(steps[1], RESIZES):
        return []
    found, sides, (width, height) = [steps[1]], sides_after(steps[1]), recipe.source.size
    is_untouched = all(name == "convert" for name, *_ in recipe.calls)
    if not sides or not is_untouched or min(width, height) < LEAST_SIDE:
        return []
    if max(sides) * max(width, height) > MOST_SIDE * min(width, height):
        return []
    for step in steps[2:]:
        if is_v2(step, CROPS) and getattr(step, "padding", None) is None:
            kept = sides_of(step)
            if not kept or kept[0] > sides[0] or kept[1] > sides[1]:
                break
            sides = kept
        elif not is_v2(step, FLIPS):
            break
        found.append(step)
    return found if min(sides) >= LEAST_SIDE else []


def is_channels_last(recipe: Recipe) -> bool:
    """PyTorch's resize keeps that order only if there are no gaps between the rows."""
    _, _, width, height = recipe.box
    return recipe.size is None or width == recipe.source.size[0] or height == 1


def by_tensors(recipe: Recipe, to_tensor: Any) -> Any:
    functions = sys.modules["torchvision.transforms.v2.functional"]
    item = to_tensor(recipe.source.by_pillow().convert("RGB"))
    for name, given, *rest in recipe.calls:
        if name == "crop":
            left, top, right, bottom = given
            item = functions.crop(item, top, left, bottom - top, right - left)
        elif name == "resize":
            item = functions.resize(item, [given[1], given[0]], rest[0], antialias=True)
        elif name == "transpose":
            item = functions.hflip(item) if given == LEFT_RIGHT else functions.vflip(item)
    return item
