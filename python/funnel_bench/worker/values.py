"""Turns Funnel's buffers into the user's types, and back."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .channel import Format
from .errors import BadValue
from .memory import Area

BYTES = (bytes, bytearray, memoryview)
DATA_KEYS = ("image", "pixel_values", "img", "input", "x")
LABEL_KEYS = ("label", "target", "labels", "y")
# A batch has one more.
MOST_DIMENSIONS = 7
# NumPy computes a type's name afresh each time, which takes microseconds.
DTYPES = {
    "|u1": "uint8",
    "|b1": "uint8",
    "|i1": "int8",
    "<u2": "uint16",
    "<i2": "int16",
    "<i4": "int32",
    "<i8": "int64",
    "<f2": "float16",
    "<f4": "float32",
    "<f8": "float64",
}


def is_instance(value: Any, module: str, name: str) -> bool:
    """Without importing the module."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def is_plain_array(value: Any) -> bool:
    """The commonest value, which is spared the other tests."""
    return type(value).__name__ == "ndarray" and type(value).__module__ == "numpy"


def is_picture(dtype: str, shape: Sequence[int]) -> bool:
    return dtype == "uint8" and (len(shape) == 2 or list(shape[2:]) == [3])


def read(view: memoryview, taken: Format, wanted: str) -> Any:
    """wanted is "array", "pil", "tensor" or "pil or tensor". Only a PIL image is a copy."""
    dtype, shape, layout = taken
    if dtype == "bytes":
        return bytes(view)
    if wanted == "pil" or (wanted == "pil or tensor" and is_picture(dtype, shape)):
        from PIL import Image

        if not is_picture(dtype, shape):
            raise BadValue(f'{dtype} {shape} cannot be made a PIL image. Set "input".')
        return Image.frombytes("RGB" if shape[2:] else "L", (shape[1], shape[0]), bytes(view))

    import numpy

    if wanted == "array" and dtype == "bfloat16":
        raise BadValue('NumPy has no bfloat16. Set "input": "tensor".')
    array = numpy.ndarray(shape, "int16" if dtype == "bfloat16" else dtype, view)
    if wanted == "array":
        return array

    import torch

    tensor = torch.from_numpy(array)
    if dtype == "bfloat16":
        tensor = tensor.view(torch.bfloat16)
    return tensor.movedim(-1, -3) if layout == "hwc" else tensor


def is_data(value: Any) -> bool:
    return (
        isinstance(value, BYTES)
        or len(getattr(value, "shape", ())) > 0
        or is_instance(value, "PIL.Image", "Image")
    )


def is_record(item: Any) -> bool:
    """Whether it is a tuple or list of fields, and not of numbers."""
    return (
        isinstance(item, (tuple, list)) and bool(item) and not isinstance(item[0], numbers.Number)
    )


def label_in(item: Any) -> Any:
    if isinstance(item, Mapping):
        return next((item[key] for key in LABEL_KEYS if key in item), None)
    return item[1] if len(item) > 1 else None


def split(item: Any) -> tuple[Any, int]:
    """The data in what a function or a dataset gave, and its class or -1."""
    if is_plain_array(item):
        return item, -1
    if isinstance(item, Mapping) and item:
        candidates = [*(item[key] for key in DATA_KEYS if key in item), *item.values()]
        data = next(filter(is_data, candidates), candidates[0])
    elif is_record(item):
        data = item[0]
    else:
        return item, -1
    label = label_in(item)
    if getattr(label, "shape", None) == ():
        label = label.item()
    return split(data)[0], label if isinstance(label, int) and 0 <= label < 2**63 else -1


def layout_of(shape: tuple[int, ...]) -> str:
    channels = (1, 3, 4)
    if len(shape) != 3:
        return ""
    return "hwc" if shape[2] in channels and shape[0] not in channels else "chw"


def write_bytes(data: Any, area: Area) -> int:
    area.view(len(data))[:] = data
    return len(data)


def write_array(array: Any, area: Area, dtype: str, as_image: bool) -> Format:
    shape = array.shape
    type(array)(shape, array.dtype, area.view(array.nbytes))[...] = array
    return dtype, shape or (1,), "hwc" if as_image else layout_of(shape)


def write(value: Any, area: Area, as_image: bool) -> Format:
    if (
        is_plain_array(value)
        and value.ndim <= MOST_DIMENSIONS
        and (dtype := DTYPES.get(value.dtype.str))
    ):
        return write_array(value, area, dtype, as_image)
    if isinstance(value, BYTES):
        return "bytes", (write_bytes(bytes(value), area),), ""
    if is_instance(value, "PIL.Image", "Image") and (as_image or value.mode == "RGB"):
        write_bytes((value if value.mode == "RGB" else value.convert("RGB")).tobytes(), area)
        return "uint8", (value.height, value.width, 3), "hwc"

    import numpy

    dtype, is_tensor = None, is_instance(value, "torch", "Tensor")
    if is_tensor:
        torch = sys.modules["torch"]
        value = value.detach().cpu()
        if value.dtype == torch.bfloat16:
            dtype, value = "bfloat16", value.view(torch.int16)
    array = numpy.asarray(value)
    dtype = dtype or DTYPES.get(array.dtype.str)
    if dtype is None or array.ndim > MOST_DIMENSIONS:
        raise BadValue(
            f"it gave a {type(value).__name__} ({array.dtype}, shape {array.shape}). Funnel takes "
            "bytes, a PIL image, or an array or tensor of numbers, alone or in a tuple or dict."
        )
    if as_image and is_tensor and array.ndim == 3 and array.shape[0] == 3:
        array = array.transpose(1, 2, 0)
    return write_array(array, area, dtype, as_image)
