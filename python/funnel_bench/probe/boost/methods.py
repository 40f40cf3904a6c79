"""Pillow's methods, for an image whose decoding is put off. Each adds to the recipe if it can."""

from __future__ import annotations

import operator
import sys
from typing import Any

from PIL import Image

from . import SWITCH, callers, decoder, pending, tally
from .decoder import Declined
from .pending import READ_TOO_SOON, REASON, RECIPE, UNNAMED
from .recipe import FILTERS, LEFT_RIGHT, TOP_BOTTOM, Recipe

RESHAPING = ("crop", "resize")


def copy(image: Any, recipe: Recipe, what: str) -> Any:
    return pending.derived(image, recipe, image.mode)


def convert(image: Any, recipe: Recipe, what: str, mode: Any = None) -> Any:
    if mode != "RGB" or "transparency" in image.info:
        raise Declined(READ_TOO_SOON)
    return pending.derived(image, recipe if image.mode == "RGB" else recipe.converted())


def crop(image: Any, recipe: Recipe, what: str, box: Any) -> Any:
    if not isinstance(box, (tuple, list)):
        raise TypeError
    left, top, right, bottom = (int(round(edge)) for edge in box)  # noqa: RUF046
    width, height = image.size
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise Declined("the crop reaches outside the picture")
    if (right - left) * (bottom - top) > (Image.MAX_IMAGE_PIXELS or float("inf")):
        raise Declined("the crop is over MAX_IMAGE_PIXELS")
    return pending.derived(image, recipe.cropped(what, left, top, right, bottom))


def resize(
    image: Any,
    recipe: Recipe,
    what: str,
    size: Any,
    resample: Any = None,
    box: Any = None,
    reducing_gap: Any = None,
) -> Any:
    if not isinstance(size, (tuple, list)):
        raise TypeError
    width, height = map(operator.index, size)
    resample = 3 if resample is None else operator.index(resample)
    if resample not in FILTERS:
        raise Declined("the resize is neither bilinear nor bicubic")
    if box is not None or reducing_gap is not None:
        raise Declined("the resize has a box or a reducing_gap")
    if (width, height) == image.size:
        return pending.derived(image, recipe)
    if recipe.size or min(width, height) < 1 or max(width, height) > decoder.MOST_SIDE:
        raise Declined("the resize is an unusual one")
    return pending.derived(image, recipe.resized(what, (width, height), resample))


def transpose(image: Any, recipe: Recipe, what: str, method: Any) -> Any:
    if operator.index(method) not in (LEFT_RIGHT, TOP_BOTTOM):
        raise Declined("the picture is rotated first, as for its EXIF orientation")
    return pending.derived(image, recipe.flipped(int(method)))


METHODS: dict[str, Any] = {each.__name__: each for each in (copy, convert, crop, resize, transpose)}


def call(name: str, original: Any, image: Any, arguments: Any, keys: Any) -> Any:
    recipe = pending.recipe_of(image)
    what, is_subclass = "", False
    if name in RESHAPING:
        what, is_subclass = callers.transform_above(sys._getframe(1).f_back, name)
    if recipe is None:
        return pass_on_reason(image, original(image, *arguments, **keys), what)
    try:
        if is_subclass:
            raise Declined("the transform is a subclass")
        if image.mode != "RGB" and name not in ("copy", "convert"):
            raise Declined("the picture stays grey")
        if SWITCH.is_on:
            return METHODS[name](image, recipe, what, *arguments, **keys)
        reason = READ_TOO_SOON
    except Declined as declined:
        reason = str(declined)
    except (TypeError, ValueError, OverflowError):
        reason = f"{name}() has unusual arguments"
    pending.settle(image, reason, what)
    return original(image, *arguments, **keys)


def pass_on_reason(image: Any, result: Any, what: str) -> Any:
    """So that an image that fell back is counted under the transform that it then meets."""
    if reason := vars(image).get(REASON):
        vars(image)[REASON] = ""
        if what:
            tally.count("fell_back", UNNAMED, reason, -1)
            tally.count("fell_back", what, reason)
        else:
            vars(result)[REASON] = reason
    return result


def puts_off_load(image: Any, frame: Any) -> bool:
    state = vars(image)
    if frame and callers.only_wants_it_read(frame):
        return pending.recipe_of(image) is not None
    if RECIPE not in state and REASON not in state and SWITCH.is_on:
        other = f"the file is {image.format}, not JPEG"
        pending.note_fallback(image, READ_TOO_SOON if image.format == "JPEG" else other)
    return False
