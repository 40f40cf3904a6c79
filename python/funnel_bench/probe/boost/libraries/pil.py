"""Pillow, through which torchvision, timm, fastai and datasets read and reshape their images."""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import partial
from typing import Any

from ...patching import replace
from .. import AT_NEXT_JPEG, SWITCH, is_from


def install(image_file: Any) -> None:
    from .. import methods, recipe
    from ..pending import REASON, RECIPE

    kind = image_file.Image.Image

    def wrap_method(name: str, original: Any) -> Any:
        recipe.ORIGINALS[name] = original

        def method(image: Any, /, *arguments: Any, **keys: Any) -> Any:
            state = image.__dict__
            if RECIPE in state or REASON in state or state.get("tile"):
                return methods.call(name, original, image, arguments, keys)
            return original(image, *arguments, **keys)

        return method

    def wrap_load(reads_file: bool, original: Any) -> Any:
        def load(image: Any) -> Any:
            state = image.__dict__
            is_unread = RECIPE in state or (reads_file and state.get("tile"))
            if is_unread and methods.puts_off_load(image, sys._getframe().f_back):
                return None
            return original(image)

        return load

    def install_methods() -> None:
        wraps = {name: partial(wrap_method, name) for name in methods.METHODS}
        for name, wrap in {**wraps, "load": partial(wrap_load, False)}.items():
            # One that the job has patched gets real pixels, as soon as it touches them.
            if is_from(getattr(kind, name), "PIL"):
                replace(kind, name, wrap)

    if is_from(image_file.ImageFile.load, "PIL"):
        replace(image_file.ImageFile, "load", partial(wrap_load, True))
        AT_NEXT_JPEG.append(install_methods)


def install_trigger(jpeg: Any) -> None:
    def wrap(original: Any) -> Any:
        def _open(image: Any) -> Any:
            while AT_NEXT_JPEG and SWITCH.is_on:
                # Another thread may have taken the last.
                with suppress(IndexError):
                    AT_NEXT_JPEG.pop()()
            return original(image)

        return _open

    replace(jpeg.JpegImageFile, "_open", wrap)


PATCHES = {"PIL.ImageFile": install, "PIL.JpegImagePlugin": install_trigger}
