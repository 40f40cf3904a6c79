"""How soon, and in how much memory, does a run start on a folder tree of a million files?"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from suite.bench import Bench, Row
from suite.footprint import peak_bytes

FILES_PER_CLASS = 1000
FEW = 100_000
MANY = 1_000_000
STAGES = ("disk_read", "decode", "resize", "augment", "normalize")


@dataclass(frozen=True)
class Start:
    seconds: float
    megabytes: float
    showed_progress: bool


def grow_tree(root: Path, originals: list[Path], first: int, end: int) -> None:
    """Hard links, named as ImageNet's files are."""
    for label in range(first // FILES_PER_CLASS, end // FILES_PER_CLASS):
        folder = f"{root}/n{label:08}"
        Path(folder).mkdir(parents=True)
        for number in range(FILES_PER_CLASS):
            original = originals[(label * FILES_PER_CLASS + number) % len(originals)]
            os.link(original, f"{folder}/n{label:08}_{number:05}.JPEG")


def shortest_run(bench: Bench, root: Path, count: int) -> Start:
    """The default sweep's first point, with one round: its end bounds the start of measuring."""
    config = {
        "dataset": {"path": str(root)},
        "pipeline": [*({"stage": stage} for stage in STAGES), {"stage": "emulated_gpu"}],
        "sweep": {"batch_size": 64, "threads": 1, "image_size": 224},
        "measure": {"max_seconds": 0.01},
    }
    (bench.scratch / "config.json").write_text(json.dumps(config))
    log = bench.scratch / "errors.txt"
    command = bench.command(str(bench.scratch / "config.json"))
    peak = 0
    start = time.monotonic()
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as run,
    ):
        while run.poll() is None:
            peak = max(peak, peak_bytes(run.pid))
            time.sleep(0.02)
    seconds = time.monotonic() - start
    if run.returncode != 0 or bench.last_result()["dataset"]["items"] != count:
        raise RuntimeError(f"the run on {count} files went wrong:\n{log.read_text()}")
    return Start(seconds, peak / 1e6, "listing: " in log.read_text())


def typical_start(bench: Bench, root: Path, count: int) -> Start:
    runs = [shortest_run(bench, root, count) for _ in range(3)]
    return Start(
        statistics.median(run.seconds for run in runs),
        max(run.megabytes for run in runs),
        all(run.showed_progress for run in runs),
    )


def million_files(bench: Bench) -> list[Row]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as name:
        folder = Path(name)
        # A file may have only so many links, and they cannot leave its file system.
        photos = sorted(bench.photos.rglob("*.jpg"))
        originals = [folder / f"{number}.jpg" for number in range(128)]
        for number, original in enumerate(originals):
            shutil.copyfile(photos[number % len(photos)], original)
        root = folder / "tree"
        grow_tree(root, originals, 0, FEW)
        few = typical_start(bench, root, FEW)
        grow_tree(root, originals, FEW, MANY)
        many = typical_start(bench, root, MANY)
    time_ratio = many.seconds / few.seconds
    memory_ratio = many.megabytes / few.megabytes
    growth = MANY / FEW
    return [
        Row(
            "A million files: first point done",
            f"{many.seconds:.1f} s",
            "<= 15 s",
            many.seconds <= 15,
        ),
        Row(
            "  memory of all processes",
            f"{many.megabytes:.0f} MB",
            "<= 300 MB",
            many.megabytes <= 300,
        ),
        Row(
            "  progress", "shown" if many.showed_progress else "none", "shown", many.showed_progress
        ),
        Row("100,000 files", f"{few.seconds:.1f} s, {few.megabytes:.0f} MB", "", None),
        Row(
            "Ten times the files: time, memory",
            f"{time_ratio:.1f}x, {memory_ratio:.1f}x",
            f"<= {growth:.0f}x",
            max(time_ratio, memory_ratio) <= growth,
        ),
    ]
