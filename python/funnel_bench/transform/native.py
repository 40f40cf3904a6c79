"""Decodes, crops, resizes and converts a picture in one pass. For now, Pillow does the work."""

from __future__ import annotations

import io
import warnings
from typing import Any, NamedTuple

import numpy


class Header(NamedTuple):
    width: int
    height: int
    components: int
    is_progressive: bool


class Geometry(NamedTuple):
    box: tuple[int, int, int, int]
    size: tuple[int, int]
    window: tuple[int, int, int, int]
    filter: str = "bilinear"
    mirrored: bool = False
    upside_down: bool = False


def header_of(content: bytes) -> Header | None:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(content), formats=["JPEG"])
    except OSError:
        return None
    if image.mode not in ("L", "RGB"):
        return None
    return Header(*image.size, len(image.mode), "progressive" in image.info)


def decode(
    content: bytes, geometry: Geometry, out: Any, *, table: Any = None, bgr: bool = False,
    scaled: bool = False,
) -> bool:
    from PIL import Image

    try:
        with warnings.catch_warnings():
            rgb = numpy.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
    except OSError:
        return False
    resize(rgb, geometry, out, table=table, bgr=bgr)
    return True


def resize(rgb: Any, geometry: Geometry, out: Any, *, table: Any = None, bgr: bool = False) -> None:
    from PIL import Image

    left, top, width, height = geometry.box
    rgb = rgb[top : top + height, left : left + width]
    if geometry.filter.startswith("cv2"):
        import cv2

        rgb = cv2.resize(rgb, geometry.size, interpolation=3 if "area" in geometry.filter else 1)
    else:
        kind = 3 if "cubic" in geometry.filter else 2
        rgb = numpy.asarray(Image.fromarray(rgb).resize(geometry.size, kind))
    left, top, width, height = geometry.window
    rgb = rgb[top : top + height, left : left + width]
    steps = [-1 if each else 1 for each in (geometry.upside_down, geometry.mirrored, bgr)]
    rgb = rgb[:: steps[0], :: steps[1], :: steps[2]]
    if out.dtype == numpy.float32:
        for channel in range(3):
            out[channel] = table[channel][rgb[..., channel]]
    else:
        out[...] = rgb if out.shape == rgb.shape else rgb.transpose(2, 0, 1)
