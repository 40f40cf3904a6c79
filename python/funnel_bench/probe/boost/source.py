"""The bytes of a JPEG that is not yet decoded, and a bound on how many of those are held."""

from __future__ import annotations

import os
import sys
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any

from . import decoder

if TYPE_CHECKING:
    from collections.abc import Callable

# A job that keeps its images does so to decode them once, or to keep only small copies.
MOST_FILES, MOST_BYTES = 2048, 1 << 28


class Source:
    def __init__(
        self, content: bytes, mode: str, size: tuple[int, int], settle: Callable[[Any, str], object]
    ) -> None:
        """`settle` gives an image its pixels now, for a reason."""
        self.content, self.mode, self.size, self.settle = content, mode, size, settle
        # Weak references to those that wait for its pixels.
        self.images: list[Any] = []
        # It is counted by its first use, and stays with Pillow if that did.
        self.uses, self.has_fallen_back = 0, False
        # From the second use on, such as a second crop: all of it, decoded each way.
        self.rgb: Any = None
        self.whole: Any = None

    def add_image(self, image: Any) -> None:
        self.images.append(weakref.ref(image))
        if len(self.images) % 64 == 0:
            self.images = [reference for reference in self.images if reference() is not None]

    def pixels(self) -> Any:
        if self.rgb is None:
            import numpy

            native, box = decoder.native(), (0, 0, *self.size)
            rgb = numpy.empty((self.size[1], self.size[0], 3), "uint8")
            if not native.decode(self.content, native.Geometry(box, self.size, box), rgb):
                raise decoder.Declined("the JPEG is damaged, or of a rare kind")
            self.rgb = rgb
            HELD.add(self, rgb.nbytes)
        return self.rgb

    def by_pillow(self) -> Any:
        if self.whole is not None:
            return self.whole.copy()
        pillow = sys.modules["PIL.Image"]
        image = pillow.frombytes(self.mode, self.size, self.content, "jpeg", self.mode, "")
        if self.uses > 1:
            self.whole = image.copy()
            HELD.add(self, 4 * self.size[0] * self.size[1])
        return image


class Held:
    """The newest sources. The images of any that outlives its place here are decoded."""

    def __init__(self) -> None:
        self.sources: deque[tuple[Any, int]] = deque()
        self.bytes = 0

    def add(self, source: Source, size: int) -> None:
        self.sources.append((weakref.ref(source), size))
        self.bytes += size

    def trim(self, most_files: int = MOST_FILES) -> None:
        while len(self.sources) > most_files or self.bytes > MOST_BYTES:
            try:
                reference, size = self.sources.popleft()
            except IndexError:  # another thread took the last
                return
            self.bytes -= size
            if source := reference():
                for image in [reference() for reference in source.images]:
                    if image is not None:
                        source.settle(image, "the job keeps the image in memory")


HELD = Held()
# Or each worker would decode them again in each epoch.
os.register_at_fork(before=lambda: HELD.trim(0))
