"""Has Funnel decode what Pillow would hand to RandomResizedCrop, as an edit of the script would."""

from __future__ import annotations

import io
import sys
from functools import lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from ..patching import replace


def opening_crop(transform: Any) -> Any:
    """The bilinear RandomResizedCrop that it begins with, or None."""
    kind = type(transform)
    if not str(kind.__module__).startswith("torchvision.transforms"):
        return None
    if kind.__name__ == "Compose" and transform.transforms:
        return opening_crop(transform.transforms[0])
    is_crop = kind.__name__ == "RandomResizedCrop"
    return transform if is_crop and "bilinear" in str(transform.interpolation).lower() else None


def crop_of(dataset: Any) -> Any:
    """Its own, or else one that its __getitem__ names in its module. None if there are several."""
    method = getattr(type(dataset), "__getitem__", None)
    names = getattr(getattr(method, "__code__", None), "co_names", ())
    named = [getattr(method, "__globals__", {}).get(name) for name in names]
    values = [*getattr(dataset, "__dict__", {}).values(), *named]
    crops = [crop for crop in map(opening_crop, values) if crop is not None]
    return crops[0] if len(set(map(id, crops))) == 1 else None


def arguments_for(crop: Any) -> str:
    """Of DecodeRandomCrop, as they are typed."""
    height, width = crop.size
    text = str(height if height == width else (height, width))
    for name, usual in (("scale", (0.08, 1.0)), ("ratio", (3 / 4, 4 / 3))):
        if (value := tuple(getattr(crop, name))) != usual:
            text += f", {name}={value}"
    return text


def is_unread(image: Any) -> bool:
    """A colour JPEG that has been opened, but neither decoded nor drafted."""
    return (
        type(image).__name__ == "JpegImageFile"
        and image.mode == "RGB"
        and bool(image.tile)
        and not image.decoderconfig
    )


def wrap_convert(original: Any) -> Any:
    def convert(image: Any, *arguments: Any, **keys: Any) -> Any:
        if arguments != ("RGB",) or keys or not is_unread(image):
            return original(image, *arguments, **keys)
        # A second image, since the caller may close this one and its file.
        later = object.__new__(type(image))
        image.fp.seek(0)
        vars(later).update(vars(image), fp=io.BytesIO(image.fp.read()), _exclusive_fp=False)
        return later

    return convert


@lru_cache(maxsize=None)
def set_up() -> Any:
    """Puts off Pillow's decoding until something looks at the pixels. Gives DecodeRandomCrop."""
    from PIL.JpegImagePlugin import JpegImageFile

    replace(JpegImageFile, "convert", wrap_convert)
    file = Path(__file__).parents[2] / "funnel_transform/__init__.py"
    spec = spec_from_file_location("funnel_transform", file)
    assert spec and spec.loader
    module = sys.modules["funnel_transform"] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.DecodeRandomCrop


def install(dataset: Any) -> None:
    """Call it in the process that fetches the items."""
    crop = crop_of(dataset)
    if crop is None or "forward" in vars(crop):
        return
    decode, original = set_up()(crop.size, crop.scale, crop.ratio), crop.forward

    def forward(*inputs: Any) -> Any:
        if len(inputs) != 1 or not is_unread(inputs[0]):
            return original(*inputs)
        inputs[0].fp.seek(0)
        return decode.image(inputs[0].fp.read())

    crop.forward = forward
