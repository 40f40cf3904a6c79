"""Turns torchvision's conversions and Normalize into a table of what each byte becomes.

The table is what those very transforms make of a ramp, so it is exact.
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy
import torch
from PIL import Image

from . import is_from

PACKAGES = ("torchvision", "timm")
TO_BYTES = {"PILToTensor", "MaybePILToTensor", "ToImage"}
FIRST = {"ToTensor", "MaybeToTensor", *TO_BYTES}
LATER = {"ConvertImageDtype", "ToDtype", "Normalize", "ToPureTensor"}
SETTINGS = ("mean", "std", "dtype", "scale")
# The functions that v1's classes call, which a job may have patched.
FUNCTIONS = ("to_tensor", "pil_to_tensor", "convert_image_dtype", "normalize")
MOST_TABLES = 32
# With a shorter side, it is not plain which strides PyTorch gives.
LEAST_SIDE = 4


class Conversion(NamedTuple):
    steps: list[Any]
    # None for bytes.
    table: Any
    # For each channel, how much one level of a pixel comes to.
    level: Any
    is_channels_last: bool
    kind: type


TABLES: dict[Any, Conversion | None] = {}


def name_of(step: Any) -> str:
    """Only of a library's own class."""
    kind = type(step)
    return kind.__name__ if str(kind.__module__).partition(".")[0] in PACKAGES else ""


def is_as_shipped(step: Any) -> bool:
    state, kind = step.__dict__, type(step)
    if not isinstance(step, torch.nn.Module):
        return is_from(kind.__call__, *PACKAGES)
    if state["_forward_hooks"] or state["_forward_pre_hooks"] or "forward" in state:
        return False
    forward = kind.forward
    is_own = is_from(forward, *PACKAGES) and "transform" not in state
    return is_own and is_from(getattr(kind, "transform", forward), *PACKAGES)


def frozen(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return (
        repr(value) if isinstance(value, dict) else tuple(value) if type(value) is list else value
    )


def conversion_of(steps: list[Any]) -> Conversion | None:
    """For as many of the first steps as it can."""
    run: list[Any] = []
    key = []
    for step in steps:
        if name_of(step) not in (LATER if run else FIRST) or not is_as_shipped(step):
            break
        state = step.__dict__
        run.append(step)
        key.append((type(step), *[frozen(state[name]) for name in SETTINGS if name in state]))
    functions = vars(sys.modules["torchvision.transforms.functional"])
    if not run or not all(is_from(functions[name], "torchvision") for name in FUNCTIONS):
        return None
    whole = (*key, torch.get_default_dtype())
    try:
        known = TABLES.get(whole, False)
    except TypeError:  # a setting of a kind that cannot be compared
        return None
    if known is False:
        if len(TABLES) >= MOST_TABLES:
            TABLES.clear()
        known = TABLES[whole] = measure(run)
    # The steps of another Compose may since have been changed.
    return known._replace(steps=run[: len(known.steps)]) if isinstance(known, Conversion) else None


def measure(steps: list[Any]) -> Conversion | None:
    height, levels = 4, numpy.arange(256, dtype="uint8")
    item = Image.fromarray(numpy.tile(levels[None, :, None], (height, 1, 3)))
    found = None
    for count, step in enumerate(steps, 1):
        try:
            item = step(item)
        except Exception:  # it will fail on the job's image too, and say so then
            break
        if item.shape != (3, height, 256) or item.device.type != "cpu" or item.requires_grad:
            break
        table = numpy.array(item[:, 0].numpy(), order="C") if item.dtype == torch.float32 else None
        if table is not None and numpy.isfinite(table).all():
            level = numpy.abs(table[:, -1] - table[:, 0]).reshape(3, 1, 1) / 255 + 1e-30
        elif item.dtype == torch.uint8 and (item[:, 0].numpy() == levels).all():
            level = 1
        else:
            break
        found = Conversion(steps[:count], table, level, not item.is_contiguous(), type(item))
    return found
