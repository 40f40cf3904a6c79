"""What cv2.imread gives a caller that will only resize it."""

from __future__ import annotations

import operator
import os
import struct
from typing import Any

import numpy

from . import decoder
from .decoder import Declined

WHAT = "cv2.imread and cv2.resize"
# By OpenCV's numbers.
FILTERS = {1: "cv2_linear", 3: "cv2_area"}
ORIENTATION = 0x112
HAS_LIMITS = any(name.startswith("OPENCV_IO_MAX") for name in os.environ)


def is_upright(content: bytes) -> bool:
    """cv2.imread turns a picture as its EXIF says."""
    place = 2
    try:
        while content[place + 1] != 0xDA:
            marker, length = struct.unpack_from(">HH", content, place)
            segment, place = content[place + 4 : place + 2 + length], place + 2 + length
            if marker < 0xFFC0 or marker == 0xFFFF:
                return False
            if marker == 0xFFE1 and segment[6:8] in (b"II", b"MM"):
                order, tiff = "<" if segment[6:8] == b"II" else ">", segment[6:]
                (start,) = struct.unpack_from(order + "I", tiff, 4)
                for entry in range(struct.unpack_from(order + "H", tiff, start)[0]):
                    tag, value = struct.unpack_from(order + "H6xH", tiff, start + 2 + 12 * entry)
                    if tag == ORIENTATION and value != 1:
                        return False
    except (IndexError, struct.error):
        return False
    return True


class Picture:
    ndim = 3

    def __init__(self, opencv: Any, content: bytes, shape: tuple[int, ...], is_bgr: bool) -> None:
        self.opencv, self.content, self.shape, self.is_bgr = opencv, content, shape, is_bgr

    def swapped(self) -> Picture:
        return Picture(self.opencv, self.content, self.shape, not self.is_bgr)

    def by_opencv(self) -> Any:
        opencv = self.opencv
        bgr = opencv.imdecode(numpy.frombuffer(self.content, "uint8"), opencv.IMREAD_COLOR)
        return bgr if self.is_bgr else opencv.cvtColor(bgr, opencv.COLOR_BGR2RGB)

    def resized(
        self, dsize: Any, dst: Any = None, fx: Any = 0, fy: Any = 0, interpolation: Any = 1
    ) -> Any:
        if dst is not None or fx or fy or not isinstance(dsize, (tuple, list)):
            raise Declined("the resize is given factors or a destination")
        width, height = map(operator.index, dsize)
        if operator.index(interpolation) not in FILTERS:
            raise Declined("the resize is neither INTER_LINEAR nor INTER_AREA")
        if not (0 < width <= self.shape[1] and 0 < height <= self.shape[0]):
            raise Declined("the resize does not shrink")
        whole, size = (0, 0, self.shape[1], self.shape[0]), (width, height)
        geometry = decoder.native().Geometry(whole, size, (0, 0, *size), FILTERS[interpolation])
        out = numpy.empty((height, width, 3), "uint8")
        decoder.decode(WHAT, self.content, geometry, out, bgr=self.is_bgr)
        return out


def read(opencv: Any, filename: Any, flags: Any = 1) -> Picture:
    if type(flags) is not int or flags != opencv.IMREAD_COLOR:
        raise Declined("imread is given flags")
    # Not every version takes a Path, and a pipe could be read only once.
    is_taken = isinstance(filename, str) or (
        isinstance(filename, os.PathLike) and takes_paths(opencv)
    )
    if not (is_taken and os.path.isfile(filename)):  # noqa: PTH113
        raise Declined("the file could not be read")
    try:
        with open(filename, "rb") as file:  # noqa: PTH123
            if file.peek(2)[:2] != b"\xff\xd8":
                raise Declined("the file is not a JPEG")
            content = file.read()
    except OSError:
        raise Declined("the file could not be read") from None
    header = decoder.header_of(content)
    if not is_upright(content):
        raise Declined("the picture is rotated first, as for its EXIF orientation")
    if HAS_LIMITS:
        raise Declined("the job limits the size of OpenCV's images")
    return Picture(opencv, content, (header.height, header.width, 3), True)


def takes_paths(opencv: Any) -> bool:
    return tuple(map(int, opencv.__version__.split(".")[:2])) >= (4, 10)
