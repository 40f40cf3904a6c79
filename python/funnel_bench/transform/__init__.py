"""Decoding and cropping in one pass, for the user's own Dataset."""

from __future__ import annotations

import io
import math
import os
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Union

from .native import Geometry, decode, header_of, resize

File = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview]
# Of each size. It is a batch of 256 at 224, in float32.
MOST_SPARE_BYTES = 160_000_000


@lru_cache(maxsize=4)
def spare_buffers(size: int) -> deque[bytearray]:
    return deque(maxlen=MOST_SPARE_BYTES // size)


def empty(shape: tuple[int, ...], dtype: str) -> Any:
    """Reuses the memory of arrays that are gone. Fresh pages would add a fifth to the time."""
    import numpy

    size = math.prod(shape) * numpy.dtype(dtype).itemsize
    spare = spare_buffers(size)
    try:
        buffer = spare.pop()
    except IndexError:
        buffer = bytearray(size)
    # Every view of it, and every tensor, keeps this one alive.
    flat = numpy.frombuffer(buffer, dtype)
    weakref.finalize(flat, spare.append, buffer).atexit = False
    return flat.reshape(shape)


def require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)


def sides_of(name: str, size: int | Sequence[int]) -> list[int]:
    sides = list(size) if isinstance(size, Sequence) else [size]
    require(
        len(sides) in (1, 2) and all(0 < side < 16384 and side % 1 == 0 for side in sides),
        f"{name} is a side or (height, width), from 1 to 16383, and not {size!r}",
    )
    return [int(side) for side in sides]


def normalising_table(mean: Sequence[float] | None, std: Sequence[float] | None) -> Any:
    """What ToTensor and Normalize make of each channel's levels."""
    import numpy

    means, stds = [] if mean is None else list(mean), [] if std is None else list(std)
    require(
        len(means) == len(stds) == 3 and all(stds),
        "mean and std have three numbers each, and none of std is 0",
    )
    offsets, spreads = numpy.array([means, stds], "float32")[..., None]
    return (numpy.arange(256, dtype="float32") / 255 - offsets) / spreads


def pillows_pixels(content: bytes, name: str) -> Any:
    import numpy
    from PIL import Image

    try:
        return numpy.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
    except Image.UnidentifiedImageError:
        raise OSError(f"cannot decode {name}: it is not an image") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise OSError(f"cannot decode {name}: {error}") from error


class DecodeCrop(ABC):
    """From a file's path or bytes to a resized crop, decoding no more than that needs."""

    def __init__(
        self,
        size: int | Sequence[int],
        interpolation: str,
        mean: Sequence[float] | None,
        std: Sequence[float] | None,
        scaled: bool,
    ) -> None:
        sides = sides_of("size", size)
        self.height, self.width = sides[0], sides[-1]
        self.filter = getattr(interpolation, "value", interpolation)  # or an InterpolationMode
        require(
            self.filter in ("bilinear", "bicubic"),
            f'interpolation is "bilinear" or "bicubic", and not {interpolation!r}',
        )
        self.table = None if mean is None and std is None else normalising_table(mean, std)
        self.scaled = scaled

    def __call__(self, file: File) -> Any:
        if self.table is None:
            return self._fill(empty((self.height, self.width, 3), "uint8"), file)
        planes = empty((3, self.height, self.width), "float32")
        self._fill(planes.transpose(1, 2, 0), file, self.table)
        return planes

    def image(self, file: File) -> Any:
        """As a Pillow image, for the transforms that follow. It is never normalised."""
        from PIL import Image

        return Image.fromarray(self._fill(empty((self.height, self.width, 3), "uint8"), file))

    @abstractmethod
    def _choose(self, width: int, height: int) -> Geometry: ...

    def _fill(self, out: Any, file: File, table: Any = None) -> Any:
        if isinstance(file, (str, os.PathLike)):
            content, name = Path(file).read_bytes(), os.fsdecode(file)
        else:
            content = file if isinstance(file, bytes) else bytes(memoryview(file))
            name = f"the {len(content)} bytes that were given"
        header = header_of(content)
        geometry = header and self._choose(header.width, header.height)
        if not (geometry and decode(content, geometry, out, table=table, scaled=self.scaled)):
            rgb = pillows_pixels(content, name)
            resize(rgb, geometry or self._choose(rgb.shape[1], rgb.shape[0]), out, table=table)
        return out


class DecodeRandomCrop(DecodeCrop):
    """Pillow's decoding, then RandomResizedCrop and RandomHorizontalFlip(flip).

    Under one seed, its crops and flips are torchvision's. It gives uint8 [height, width, 3], or
    with mean and std the float32 [3, height, width] that ToTensor and Normalize would. `scaled` may
    decode at a reduced scale, which can change a model's predictions.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        *,
        flip: float = 0.0,
        interpolation: str = "bilinear",
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        scaled: bool = False,
    ) -> None:
        super().__init__(size, interpolation, mean, std, scaled)
        for name, pair in (("scale", scale), ("ratio", ratio)):
            require(
                len(pair) == 2 and 0 <= pair[0] <= pair[1],
                f"{name} is (least, most), and not {pair!r}",
            )
        # True could only mean one half, but would flip them all.
        require(flip is not True and 0 <= flip <= 1, f"flip is a probability, and not {flip!r}")
        self.scale, self.ratio, self.flip = list(scale), list(ratio), flip

    def _choose(self, width: int, height: int) -> Geometry:
        import torch
        from torchvision.transforms import RandomResizedCrop

        shape = torch.empty(0, height, width)
        top, left, down, across = RandomResizedCrop.get_params(shape, self.scale, self.ratio)
        flipped = self.flip > 0 and torch.rand(1).item() < self.flip
        box, size = (left, top, max(across, 1), max(down, 1)), (self.width, self.height)
        return Geometry(box, size, (0, 0, *size), self.filter, flipped)


class DecodeCenterCrop(DecodeCrop):
    """As DecodeRandomCrop, but for Resize(resize) and CenterCrop(size)."""

    def __init__(
        self,
        resize: int | Sequence[int],
        size: int | Sequence[int],
        *,
        interpolation: str = "bilinear",
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        scaled: bool = False,
    ) -> None:
        super().__init__(size, interpolation, mean, std, scaled)
        self.resize = sides_of("resize", resize)
        require(
            self.resize[0] >= self.height and self.resize[-1] >= self.width,
            f"size {size!r} does not fit in resize {resize!r}",
        )

    def _choose(self, width: int, height: int) -> Geometry:
        down, across = self.resize[0], self.resize[-1]
        if len(self.resize) == 1:
            shorter = min(width, height)
            down, across = down * height // shorter, across * width // shorter
        left, top = round((across - self.width) / 2), round((down - self.height) / 2)
        window = (left, top, self.width, self.height)
        return Geometry((0, 0, width, height), (across, down), window, self.filter)
