"""The arithmetic of the GPU's kernel, compiled for the host, against Pillow."""

import ctypes
import struct

import numpy
import pytest
from conftest import BUILD
from pictures import decibels, picture, pixels_of
from PIL import Image, ImageOps

KERNEL = ctypes.CDLL(str(BUILD / "tests/libs/image/libcrop_kernel_on_host.so"))


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(
    "box",
    [(0, 0, 1500, 1000), (3, 7, 503, 382), (100, 50, 324, 274), (9, 9, 70, 800), (5, 5, 6, 7)],
)
def test_a_crop_matches_pillows(box, flip):
    image = picture(1500, 1000)
    view = numpy.asarray(image)[box[1] : box[3], box[0] : box[2]][:, :: -1 if flip else 1]
    fields = struct.pack("Pqqii", view.ctypes.data, *view.strides[1::-1], *view.shape[1::-1])
    tensor = numpy.empty((3, 224, 224), numpy.float32)
    KERNEL.crop_on_host(fields, 224, ctypes.c_void_p(tensor.ctypes.data))
    right = image.crop(box).resize((224, 224), Image.BILINEAR)
    # Only Pillow's rounding to bytes differs, so this is far above the 34 dB that is promised.
    assert decibels(pixels_of(tensor), ImageOps.mirror(right) if flip else right) > 50
