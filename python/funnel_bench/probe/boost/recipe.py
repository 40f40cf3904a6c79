"""What has been asked of a JPEG that is not yet decoded, and the two ways to make it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Tuple

from . import checker, decoder, tally

if TYPE_CHECKING:
    from .source import Source

# Left, top, width and height.
Box = Tuple[int, int, int, int]
# By Pillow's numbers.
FILTERS = {2: "bilinear", 3: "bicubic"}
LEFT_RIGHT, TOP_BOTTOM = 0, 1
# Pillow's methods from before they were patched.
ORIGINALS: dict[str, Any] = {}


class Recipe(NamedTuple):
    source: Source
    # The replacement's name, once a transform has given it one.
    what: str
    # Pillow's methods that were put off, each with its arguments.
    calls: tuple[tuple[Any, ...], ...]
    box: Box
    # Of the resize, if there is one.
    size: tuple[int, int] | None = None
    window: Box | None = None
    filter: str = "bilinear"
    mirrored: bool = False
    upside_down: bool = False
    # Whether the job would have resized a tensor, which rounds otherwise.
    is_tensor: bool = False

    @property
    def is_whole(self) -> bool:
        return self.size is None and self.box[2:] == self.source.size

    def converted(self) -> Recipe:
        return self._replace(calls=(*self.calls, ("convert", "RGB")))

    def cropped(self, what: str, left: int, top: int, right: int, bottom: int) -> Recipe:
        x, y, width, height = self.window or self.box
        x += width - right if self.mirrored else left
        y += height - bottom if self.upside_down else top
        part = x, y, right - left, bottom - top
        calls = (*self.calls, ("crop", (left, top, right, bottom)))
        if self.window:
            return self._replace(calls=calls, window=part)
        return self._replace(what=what, calls=calls, box=part)

    def resized(self, what: str, size: tuple[int, int], resample: int) -> Recipe:
        calls = (*self.calls, ("resize", size, resample))
        name = "torch_" * self.is_tensor + FILTERS[resample]
        return self._replace(what=what, calls=calls, size=size, window=(0, 0, *size), filter=name)

    def flipped(self, way: int) -> Recipe:
        calls = (*self.calls, ("transpose", way))
        if way == LEFT_RIGHT:
            return self._replace(calls=calls, mirrored=not self.mirrored)
        return self._replace(calls=calls, upside_down=not self.upside_down)

    def write(self, what: str, out: Any, table: Any = None) -> None:
        """In one pass. Raises Declined if it cannot."""
        size, native, source = self.size or self.box[2:], decoder.native(), self.source
        geometry = native.Geometry(
            self.box,
            size,
            self.window or (0, 0, *size),
            self.filter,
            self.mirrored,
            self.upside_down,
        )
        if source.uses > 1 and what not in checker.OFF:
            native.resize(source.pixels(), geometry, out, table=table)
        else:
            decoder.decode(what, source.content, geometry, out, table=table)

    def make(self, what: str, fast: Any, original: Any, level: Any = 1) -> Any:
        self.source.uses += 1
        if self.source.has_fallen_back:
            return original()
        return decoder.fast_or_original(what, fast, original, level, self.source.uses == 1)

    def fall_back(self, what: str, reason: str) -> Any:
        self.source.uses += 1
        if self.source.uses == 1:
            self.source.has_fallen_back = True
            tally.count("fell_back", what, reason)
        return self.by_pillow()

    def by_pillow(self) -> Any:
        image = self.source.by_pillow()
        for name, *arguments in self.calls:
            image = ORIGINALS[name](image, *arguments)
        return image
