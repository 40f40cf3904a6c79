"""How long does a user wait, and how much memory does a run take?"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from suite.bench import Bench, Row


def seconds_for(bench: Bench, *arguments: str) -> float:
    start = time.monotonic()
    bench.run(*arguments)
    return time.monotonic() - start


def run_time(bench: Bench) -> list[Row]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as cache:
        # Empty, so that the sweep includes making its photos.
        os.environ["FUNNEL_CACHE_DIR"] = cache
        sweep = seconds_for(bench)
        point = max(
            seconds_for(bench, "--batch-size", batch_size, "--threads", threads)
            for batch_size in ("64", "256")
            for threads in ("1", "2")
        )
        del os.environ["FUNNEL_CACHE_DIR"]
    return [
        Row("Slowest single default point", f"{point:.1f} s", "<= 6 s", point <= 6),
        Row("Default sweep, first run", f"{sweep:.1f} s", "<= 35 s", sweep <= 35),
    ]


def peak_bytes(pid: int) -> int:
    """The sum of the peaks of a process and its descendants, which is at least their joint peak."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))
    return own * 1024 + sum(peak_bytes(int(child)) for child in children)


def memory_row(bench: Bench, name: str, *arguments: str) -> Row:
    command = bench.command(*arguments, "--batch-size=256", "--image-size=224")
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, peak_bytes(run.pid))
            time.sleep(0.05)
    if run.returncode != 0 or peak == 0:
        raise RuntimeError(f"{' '.join(command)} exited with {run.returncode}")
    measured = f"{peak / 1e9:.2f} GB"
    return Row(f"Memory at batch 256, size 224: {name}", measured, "<= 1.5 GB", peak <= 1.5e9)


def memory(bench: Bench) -> list[Row]:
    one = memory_row(bench, "one point", str(bench.photos), "--threads=2")

    # A wait puts 5 and 6 threads 17% apart, so the two are measured again, together.
    config = bench.last_result()["config"]
    config["pipeline"].insert(1, {"stage": "simulate", "wait_us": 60000})
    path = bench.scratch / "close.json"
    path.write_text(json.dumps(config))
    two = memory_row(bench, "two at once", str(path), "--threads=5,6")
    if not bench.last_result()["points"][0]["measured"]["interleaved_with"]:
        raise RuntimeError("the two points were not measured together")
    return [one, two]
