"""Decodes, crops, resizes and converts a picture in one pass, with decode_crop.so."""

from __future__ import annotations

import ctypes
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

# torchvision's antialiased resize of bytes differs from Pillow's only by rounding.
FILTERS = {
    "bilinear": 0,
    "bicubic": 1,
    "torch_bilinear": 0,
    "torch_bicubic": 1,
    "cv2_linear": 2,
    "cv2_area": 3,
}
# Pillow warns of a larger picture, by default.
MOST_PIXELS = 89_478_485
LONGEST_SIDE = 1 << 30
REQUEST = struct.Struct("11i???P3nP?7x")
HeaderFields = ctypes.c_int * 4


class Header(NamedTuple):
    width: int
    height: int
    components: int
    is_progressive: bool


class Geometry(NamedTuple):
    """The steps, in order. A box is (left, top, width, height), and EXIF is ignored."""

    box: tuple[int, int, int, int]  # cropped first, as by Image.crop
    size: tuple[int, int]  # the width and height that the box is resized to
    window: tuple[int, int, int, int]  # the part of that to keep
    filter: str = "bilinear"
    mirrored: bool = False
    upside_down: bool = False


@lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    """ctypes releases the GIL for each call."""
    # Inside a job, this package is funnel_transform, in the library's own folder.
    folder = "prefix/lib/funnel/python" if __name__.startswith("funnel_bench") else ""
    loaded = ctypes.CDLL(str(Path(__file__).parents[1] / folder / "decode_crop.so"))
    text, count = ctypes.c_char_p, ctypes.c_size_t
    loaded.funnel_jpeg_header.argtypes = [text, count, ctypes.c_void_p]
    loaded.funnel_decode.argtypes = [text, count, text, ctypes.c_bool]
    loaded.funnel_resize.argtypes = [ctypes.c_void_p, count, text]
    for function in (loaded.funnel_jpeg_header, loaded.funnel_decode, loaded.funnel_resize):
        function.restype = ctypes.c_bool
    return loaded


def header_of(content: bytes) -> Header | None:
    """None unless it is a JPEG of a kind that decode() takes, and Pillow would raise nothing."""
    fields = HeaderFields()
    if not library().funnel_jpeg_header(content, len(content), fields):
        return None
    width, height, components, progressive = fields[:]
    is_small = width * height <= MOST_PIXELS
    return Header(width, height, components, bool(progressive)) if is_small else None


def decode(
    content: bytes,
    geometry: Geometry,
    out: Any,
    *,
    table: Any = None,
    bgr: bool = False,
    scaled: bool = False,
) -> bool:
    """Fills out, a numpy array with any strides, from a JPEG.

    It is [height, width, 3] or else [3, height, width], of uint8 or float32. For float32,
    table[channel of out][level] is what each level becomes. `scaled` allows a reduced
    scale, where that stays within 34 dB.

    False for a file that Pillow would refuse or decode differently, or that the box is not within.
    """
    request = request_for(geometry, out, table, bgr)
    return bool(library().funnel_decode(content, len(content), request, scaled))


def resize(rgb: Any, geometry: Geometry, out: Any, *, table: Any = None, bgr: bool = False) -> None:
    """As decode(), from uint8 [height, width, 3]."""
    if rgb.dtype.char != "B" or rgb.shape[2:] != (3,):
        raise ValueError(f"rgb is uint8 [height, width, 3], and not {rgb.dtype} {rgb.shape}")
    require_within(geometry.box, rgb.shape[1], rgb.shape[0])
    if rgb.strides[1:] != (3, 1) or rgb.strides[0] < 3 * rgb.shape[1]:
        rgb = rgb.copy()
    request = request_for(geometry, out, table, bgr)
    if not library().funnel_resize(rgb.ctypes.data, rgb.strides[0], request):
        raise MemoryError


def require_within(box: tuple[int, int, int, int], width: int, height: int) -> None:
    left, top, across, down = box
    if not (0 <= left < left + across <= width and 0 <= top < top + down <= height):
        raise ValueError(f"the box {box} is empty, or not within {width} x {height}")


@lru_cache(maxsize=None)
def pillow_version() -> tuple[int, ...]:
    import PIL

    return tuple(map(int, PIL.__version__.split(".")[:2]))


def pillow_goes_down_first(width: int, height: int, new_width: int, new_height: int) -> bool:
    """It rounds and clips between its two passes, so their order shows."""
    if new_height >= height or pillow_version() < (12, 2):
        return False
    if pillow_version() < (13,):
        return height > 100 * width
    return height - new_height > 2 * (width - new_width)


def request_for(geometry: Geometry, out: Any, table: Any, bgr: bool) -> bytes:
    box, size, window, filter_name, mirrored, upside_down = geometry
    require_within(window, *size)
    require_within((0, 0, *size), LONGEST_SIDE, LONGEST_SIDE)
    width, height = window[2:]
    if out.shape == (height, width, 3):
        row_step, pixel_step, channel_step = out.strides
    elif out.shape == (3, height, width):
        channel_step, row_step, pixel_step = out.strides
    else:
        raise ValueError(f"out has the shape {out.shape}, for a window of {width} x {height}")
    if out.dtype != ("uint8" if table is None else "float32") or not out.flags.writeable:
        raise ValueError("out is a writable array of uint8, or with a table of float32")
    if table is not None and (
        table.dtype != "float32" or table.shape != (3, 256) or not table.flags.c_contiguous
    ):
        raise ValueError("table is a contiguous array of float32 [3, 256]")
    return REQUEST.pack(
        *box,
        *size,
        *window,
        FILTERS[filter_name],
        mirrored,
        upside_down,
        filter_name in ("bilinear", "bicubic") and pillow_goes_down_first(*box[2:], *size),
        out.ctypes.data,
        row_step,
        pixel_step,
        channel_step,
        0 if table is None else table.ctypes.data,
        bgr,
    )
