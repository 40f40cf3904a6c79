"""PSNR against Pillow's full decode and bilinear resize.

As a model, judge() takes a loader's batches. As a script, fidelity.py SOURCE PREPARED prints the
mean over a folder that was resized.
"""

import sys
from pathlib import Path
from typing import Any

import numpy
from PIL import Image

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
judged: set[int] = set()


def psnr(pixels: Any, original: Path) -> float:
    height, width, _ = pixels.shape
    resized = Image.open(original).convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    return decibels(pixels, numpy.asarray(resized, float))


def decibels(pixels: Any, expected: Any) -> float:
    squared_error = numpy.mean((pixels - expected) ** 2)
    # At most 58.9 dB, as rounding to whole levels gives, so that no one picture can lift the mean.
    return float(10 * numpy.log10(255**2 / max(squared_error, 1 / 12)))


def judge(batch: Any, labels: Any, originals: list[str], log: str) -> None:
    """Notes each image once. Its label is its place among the originals."""
    for tensor, label in zip(batch, map(int, labels), strict=True):
        if label not in judged:
            judged.add(label)
            pixels = (tensor.transpose(1, 2, 0) * STD + MEAN) * 255
            with Path(log).open("a") as lines:
                print(label, psnr(pixels, Path(originals[label])), file=lines)


if __name__ == "__main__":
    source, prepared = map(Path, sys.argv[1:])
    figures = [
        psnr(numpy.asarray(Image.open(path).convert("RGB")), source / path.relative_to(prepared))
        for path in prepared.rglob("*.jpg")
    ]
    print(numpy.mean(figures))
