"""The fast training loader's decoding step, for the user's own Dataset."""

from __future__ import annotations

import ctypes
import io
import math
import os
import weakref
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Union

File = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview]
# Of each size. It is a batch of 256 at 224, in float32.
MOST_SPARE_BYTES = 160_000_000


@lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    """ctypes releases the GIL for each call."""
    # The trials of advise import this as funnel_transform, from the library's own folder.
    folder = "prefix/lib/funnel/python" if __name__.startswith("funnel_bench") else ""
    loaded = ctypes.CDLL(str(Path(__file__).parents[1] / folder / "decode_crop.so"))
    pointer, count = ctypes.c_void_p, ctypes.c_size_t
    loaded.funnel_jpeg_size.argtypes = [pointer, count, pointer]
    loaded.funnel_decode_crop.argtypes = [pointer, count, pointer, ctypes.c_int, pointer, pointer]
    loaded.funnel_normalize.argtypes = [pointer, count, pointer, pointer]
    loaded.funnel_jpeg_size.restype = loaded.funnel_decode_crop.restype = ctypes.c_bool
    loaded.funnel_normalize.restype = None
    return loaded


@lru_cache(maxsize=4)
def spare_buffers(size: int) -> deque[bytearray]:
    return deque(maxlen=max(MOST_SPARE_BYTES // size, 1))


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


class DecodeRandomCrop:
    """From a file's path or bytes to a random resized crop, decoding no more than that needs.

    Under one seed, its crops and flips are those of torchvision's RandomResizedCrop followed by
    RandomHorizontalFlip(flip). It gives uint8 [height, width, 3], or with mean and std the float32
    [3, height, width] that ToTensor and Normalize would.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        *,
        flip: float = 0.0,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
    ) -> None:
        sides = list(size) if isinstance(size, Sequence) else [size]
        require(
            len(sides) in (1, 2) and all(0 < side < 16384 and side % 1 == 0 for side in sides),
            f"size is a side or (height, width), from 1 to 16383, and not {size!r}",
        )
        for name, pair in (("scale", scale), ("ratio", ratio)):
            require(
                len(pair) == 2 and 0 <= pair[0] <= pair[1],
                f"{name} is (least, most), and not {pair!r}",
            )
        # True could only mean one half, but would flip them all.
        require(flip is not True and 0 <= flip <= 1, f"flip is a probability, and not {flip!r}")
        self.height, self.width = int(sides[0]), int(sides[-1])
        self.scale, self.ratio, self.flip = list(scale), list(ratio), flip
        self.factors: list[float] = []
        if mean is not None or std is not None:
            means, stds = [] if mean is None else list(mean), [] if std is None else list(std)
            require(
                len(means) == len(stds) == 3 and all(stds),
                "mean and std have three numbers each, and none of std is 0",
            )
            self.factors = [1 / (255 * std) for std in stds]
            self.factors += [-mean / std for mean, std in zip(means, stds)]

    def __call__(self, file: File) -> Any:
        rgb = self._pixels(file)
        if not self.factors:
            return rgb
        planes = empty((3, self.height, self.width), "float32")
        factors = (ctypes.c_float * 6)(*self.factors)
        library().funnel_normalize(rgb.ctypes.data, rgb.size // 3, factors, planes.ctypes.data)
        return planes

    def image(self, file: File) -> Any:
        """As a Pillow image, for the transforms that follow. It is never normalised."""
        from PIL import Image

        return Image.fromarray(self._pixels(file))

    def _pixels(self, file: File) -> Any:
        import numpy

        if isinstance(file, (str, os.PathLike)):
            content, name = Path(file).read_bytes(), os.fsdecode(file)
        else:
            content = file if isinstance(file, bytes) else bytes(memoryview(file))
            name = f"the {len(content)} bytes that were given"
        size, chosen = (ctypes.c_int * 2)(), None
        if library().funnel_jpeg_size(content, len(content), size):
            box, flipped = chosen = self._choose(*size)
            rgb = empty((self.height, self.width, 3), "uint8")
            size[:] = [self.width, self.height]
            if library().funnel_decode_crop(
                content, len(content), (ctypes.c_int * 4)(*box), flipped, size, rgb.ctypes.data
            ):
                return rgb
        return numpy.array(self._with_pillow(content, name, chosen))

    def _choose(self, width: int, height: int) -> tuple[tuple[int, ...], bool]:
        import torch
        from torchvision.transforms import RandomResizedCrop

        shape = torch.empty(0, height, width)
        top, left, down, across = RandomResizedCrop.get_params(shape, self.scale, self.ratio)
        flipped = self.flip > 0 and torch.rand(1).item() < self.flip
        return (left, top, max(across, 1), max(down, 1)), flipped

    def _with_pillow(
        self, content: bytes, name: str, chosen: tuple[tuple[int, ...], bool] | None
    ) -> Any:
        from PIL import Image, ImageOps

        try:
            image = Image.open(io.BytesIO(content))
            image.load()
        except Image.UnidentifiedImageError:
            raise OSError(f"cannot decode {name}: it is not an image") from None
        except Exception as error:  # Pillow's decoders raise many kinds
            raise OSError(f"cannot decode {name}: {error}") from error
        (left, top, across, down), flipped = chosen or self._choose(*image.size)
        crop = image.crop((left, top, left + across, top + down)).convert("RGB")
        crop = crop.resize((self.width, self.height), Image.Resampling.BILINEAR)
        return ImageOps.mirror(crop) if flipped else crop
