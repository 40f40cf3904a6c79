"""funnel prepare against a Pillow script on as many processes, each timed from start to exit."""

import os
import shutil
import statistics
import time
from pathlib import Path

from suite.bench import Bench, Row, output_of
from suite.fast_loader import LEAST_PSNR, USER_CODE

IMAGES = 512
SIZES = (128, 256)
# Debian's Pillow is for the system's interpreter.
PYTHON = ["/usr/bin/python3", "-B"]
PILLOW = [*PYTHON, str(USER_CODE / "pillow_resize.py")]


def against_pillow(bench: Bench) -> list[Row]:
    source, dest = bench.scratch / "prepare-source", bench.scratch / "prepare-dest"
    photos = sorted(bench.photos.rglob("*.jpg"))
    for index in range(IMAGES):
        folder = source / str(index % 8)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photos[index % len(photos)], folder / f"{index}.jpg")
    os.sync()
    threads = len(os.sched_getaffinity(0))

    def seconds(command: list[str], size: int) -> float:
        options = [str(source), str(dest), "--size", str(size), "--threads", str(threads)]
        start = time.perf_counter()
        output_of(command + options)
        taken = time.perf_counter() - start
        if (written := len(list(dest.rglob("*.jpg")))) != IMAGES:
            raise RuntimeError(f"{' '.join(command)} wrote {written} of {IMAGES} images")
        shutil.rmtree(dest)
        return taken

    rows = []
    for size in SIZES:
        plain, draft = [], []
        for _ in range(bench.pairs):
            theirs = seconds(PILLOW, size)
            ours = seconds([str(bench.build / "bin/funnel"), "prepare"], size)
            plain.append(theirs / ours)
            draft.append(seconds([*PILLOW, "--draft"], size) / ours)
        name = f"prepare's rate ÷ Pillow's, to {size} px on {threads} processes"
        rows.append(Row(name, spread(plain), "2", statistics.median(plain) >= 2))
        rows.append(Row("  the same, if the script calls draft()", spread(draft), "none", None))
        rows.append(fidelity_row(bench, dest, size))
    shutil.rmtree(source)
    return rows


def fidelity_row(bench: Bench, dest: Path, size: int) -> Row:
    """Of the files as written, so the loss from encoding them counts too."""
    folders = [str(bench.photos), str(dest)]
    output_of([str(bench.build / "bin/funnel"), "prepare", *folders, "--size", str(size)])
    mean = float(output_of([*PYTHON, str(USER_CODE / "fidelity.py"), *folders]))
    shutil.rmtree(dest)
    name = "  its mean PSNR against Pillow's full decode and resize"
    return Row(name, f"{mean:.1f} dB", f">= {LEAST_PSNR} dB", mean >= LEAST_PSNR)


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
