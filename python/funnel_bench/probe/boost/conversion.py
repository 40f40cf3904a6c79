"""Runs a Compose, and has the decoder write the tensor that its conversion would make."""

from __future__ import annotations

from typing import Any

import numpy
import torch
from PIL import Image

from . import batches, checker, decoder, growing, pending, tables, tally, tensor_steps
from .recipe import Recipe
from .tables import LEAST_SIDE, Conversion, name_of


def is_for(image: Any) -> bool:
    """It leaves an unread file unread, since the first step may call draft()."""
    return isinstance(image, Image.Image) and (
        pending.RECIPE in vars(image) or image.format == "JPEG"
    )


def run(steps: Any, image: Any, caller: Any) -> Any:
    place = 0
    while place < len(steps):
        done = 0
        if name_of(steps[place]) in tables.FIRST and is_rgb(image):
            image, done = reshape_and_convert(steps[place:], image, caller)
        if not done:
            image = steps[place](image)
        place += done or 1
    return image


def is_rgb(image: Any) -> bool:
    return isinstance(image, Image.Image) and image.mode == "RGB"


def apply(steps: list[Any], item: Any) -> Any:
    for step in steps:
        item = step(item)
    return item


def reshape_and_convert(steps: Any, image: Any, caller: Any) -> tuple[Any, int]:
    """Gives the item, and how many steps made it."""
    recipe = pending.recipe_of(image)
    reshaping = tensor_steps.reshaping_in(steps, recipe) if recipe else []
    conversion = tables.conversion_of([steps[0], *steps[1 + len(reshaping) :]])
    # Until it becomes floats, a tensor's crop is a view, with strides of its own.
    if conversion is None or (reshaping and conversion.table is None):
        return image, 0
    if recipe and reshaping:
        image = apply(reshaping, pending.derived(image, recipe._replace(is_tensor=True)))
        if recipe := pending.recipe_of(image):
            conversion = conversion._replace(is_channels_last=tensor_steps.is_channels_last(recipe))
    done = len(conversion.steps) + len(reshaping)
    if min(image.size) < LEAST_SIDE:
        return apply(conversion.steps, image), done
    if recipe is None:
        return convert_pixels(conversion, image), done
    chores = batches.chores_for(caller) if done == len(steps) and not reshaping else None
    return decode(conversion, recipe, image, chores), done


def new_tensor(conversion: Conversion, image: Any) -> tuple[Any, Any]:
    """And an array, [3, height, width], over the same memory."""
    growing.install()
    width, height = image.size
    dtype = "uint8" if conversion.table is None else "float32"
    if conversion.is_channels_last:
        out = decoder.package().empty((height, width, 3), dtype).transpose(2, 0, 1)
    else:
        out = batches.place_for((3, height, width), dtype)
    tensor = torch.from_numpy(out)
    return tensor if conversion.kind is torch.Tensor else tensor.as_subclass(conversion.kind), out


def decode(conversion: Conversion, recipe: Recipe, image: Any, chores: Any) -> Any:
    """With a list of chores, the tensor is filled only when those are done."""
    what = recipe.what or f"decode and {type(conversion.steps[0]).__name__}"
    tensor, out = new_tensor(conversion, image)

    def fast() -> Any:
        recipe.write(what, out, conversion.table)
        return tensor

    def original() -> Any:
        if not recipe.is_tensor:
            return apply(conversion.steps, recipe.by_pillow())
        return apply(conversion.steps[1:], tensor_steps.by_tensors(recipe, conversion.steps[0]))

    def fill() -> None:
        if (made := recipe.make(what, fast, original, conversion.level)) is not tensor:
            tensor.copy_(made)

    if chores is None or not checker.has_passed(what):
        return recipe.make(what, fast, original, conversion.level)
    chores.append(fill)
    return tensor


def convert_pixels(conversion: Conversion, image: Any) -> Any:
    """After transforms that needed the pixels, such as ColorJitter."""
    what = type(conversion.steps[0]).__name__
    if conversion.table is None or what in checker.OFF or not tally.has_run_fast():
        return apply(conversion.steps, image)
    native, whole = decoder.native(), (0, 0, *image.size)
    tensor, out = new_tensor(conversion, image)
    geometry = native.Geometry(whole, whole[2:], whole)
    native.resize(numpy.asarray(image), geometry, out, table=conversion.table)
    if checker.is_due(what):
        theirs = apply(conversion.steps, image)
        return tensor if checker.agrees(what, tensor, theirs, conversion.level) else theirs
    return tensor
