"""Pillow images that have a recipe in place of their pixels, until something touches those.

Such an image is of the usual class. It only lacks the attribute that holds the pixels, so Python
turns to the class, where Pixels makes them.
"""

from __future__ import annotations

import io
from typing import Any

from PIL import Image

from . import SWITCH, decoder, is_from, tally
from .decoder import Declined
from .recipe import Recipe
from .source import HELD, Source

CORE = "_im" if isinstance(vars(Image.Image).get("im"), property) else "im"
# An image's own: its recipe, its source's uses when it was made, and why it fell back.
RECIPE, USES, REASON = "_funnel_recipe", "_funnel_uses", "_funnel_reason"
UNNAMED = "decode"
READ_TOO_SOON = "its pixels were read before any crop or resize"
PLAIN_FILES = (io.BufferedReader, io.BytesIO, io.FileIO)
SAMPLES = {mode: Image.new(mode, (1, 1)).im for mode in ("L", "RGB")}


class Pixels:
    def __get__(self, image: Any, kind: Any = None) -> Any:
        if image is None:
            return self
        HELD.trim()
        settle(image, READ_TOO_SOON)
        if CORE not in vars(image):
            raise AttributeError(CORE)
        return vars(image)[CORE]


def recipe_of(image: Any) -> Recipe | None:
    """An unread JPEG gets one now, when Pillow would have read it."""
    # On each use, not each new file: kept images grow as their second crops are made.
    HELD.trim()
    state = image.__dict__
    if CORE in state:
        is_unread = SWITCH.is_on and state.get("tile") and REASON not in state
        return put_off(image) if is_unread else None
    recipe: Recipe | None = state.get(RECIPE)
    if recipe and recipe.source.uses > state[USES] and not recipe.is_whole:
        # A thumbnail that is used again and again is best made once.
        settle(image, READ_TOO_SOON)
        return None
    return recipe


def rgb_recipe_of(image: Any) -> Recipe | None:
    is_rgb = isinstance(image, Image.Image) and image.mode == "RGB"
    return recipe_of(image) if is_rgb and SWITCH.is_on else None


def note_fallback(image: Any, reason: str) -> None:
    vars(image)[REASON] = reason
    tally.count("fell_back", UNNAMED, reason)


def read_source(image: Any) -> Source:
    kind, mode, size = type(image), image.mode, tuple(image.size)
    if image.format != "JPEG":
        raise Declined(f"the file is {image.format}, not JPEG")
    if kind.__module__ != "PIL.JpegImagePlugin" or not is_pillows_own(kind):
        raise Declined("the job has changed how Pillow reads JPEGs")
    if mode not in SAMPLES:
        raise Declined(f"the JPEG is {mode}")
    whole = [("jpeg", (0, 0, *size), 0, (mode, ""))]
    if image.decoderconfig or image.tile != whole or vars(image)[CORE] is not None:
        raise Declined("the job calls draft()")
    if not isinstance(image.fp, PLAIN_FILES):
        raise Declined("it is not read from a plain file or from bytes")
    try:
        image.fp.seek(0)
        content = image.fp.read()
    except (OSError, ValueError):
        raise Declined("the file could not be read") from None
    header = decoder.header_of(content)
    if (header.width, header.height) != size or header.components != len(mode):
        raise Declined("the file changed after it was opened")
    return Source(content, mode, size, settle)


def is_pillows_own(kind: Any) -> bool:
    return (
        is_from(kind.load, __name__.partition(".")[0])
        and is_from(kind.load_read, "PIL")
        and is_from(kind.load_end, "PIL")
        and "jpeg" not in Image.DECODERS
    )


def put_off(image: Any) -> Recipe | None:
    """Leaves it as ImageFile.load would, but for the pixels."""
    try:
        source = read_source(image)
    except Declined as reason:
        note_fallback(image, str(reason))
        return None
    if CORE not in vars(Image.Image):
        setattr(Image.Image, CORE, Pixels())
    if image._exclusive_fp:
        image.fp.close()
    image.tile, image.readonly, image.map, image.fp = [], 0, None, None
    recipe = Recipe(source, "", (), (0, 0, *source.size))
    attach(image, recipe)
    HELD.add(source, len(source.content))
    return recipe


def attach(image: Any, recipe: Recipe) -> None:
    state = image.__dict__
    state[RECIPE], state[USES] = recipe, recipe.source.uses
    del state[CORE]
    recipe.source.add_image(image)


def derived(image: Any, recipe: Recipe, mode: str = "RGB") -> Any:
    """The image that one of its methods gives."""
    new = image._new(SAMPLES[mode])
    new._size = (recipe.window or recipe.box)[2:]
    attach(new, recipe)
    return new


def settle(image: Any, reason: str, what: str = "") -> None:
    """Gives it its pixels. The reason is why Pillow makes them, if there is no work to save."""
    state = image.__dict__
    recipe = state.get(RECIPE)
    if recipe is not None and CORE not in state:
        what = recipe.what or what or UNNAMED
        if recipe.size or (reason == READ_TOO_SOON and not recipe.is_whole):
            made = Image.fromarray(array_of(recipe, what))
        else:
            made = recipe.fall_back(what, reason)
        # Another thread may have been faster.
        state.setdefault(CORE, made.im)
    state.pop(RECIPE, None)


def array_of(recipe: Recipe, what: str) -> Any:
    import numpy

    def fast() -> Any:
        _, _, width, height = recipe.window or recipe.box
        out = numpy.empty((height, width, 3), "uint8")
        recipe.write(what, out)
        return out

    return recipe.make(what, fast, lambda: numpy.asarray(recipe.by_pillow()))
