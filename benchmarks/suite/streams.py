"""Loaders of other shapes against a plain loop, and remote reading against arithmetic and peers."""

import os
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from suite.bench import Bench, Json, Row, output_of, rate_of
from suite.peer import ROOT
from suite.probing import job_python

LOADERS = ROOT / "benchmarks/user_code/stream_loaders.py"
SERVER = ROOT / "benchmarks/user_code/slow_server.py"
MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 1e6}
OBJECT_BYTES, OBJECTS = 100_000, 1000


def pack(folder: Path, shards: int, files: list[Path]) -> None:
    for shard in range(shards):
        with tarfile.open(folder / f"{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for index, file in enumerate(files):
                with file.open("rb") as content:
                    info = tarfile.TarInfo(f"{shard}-{index}.jpg")
                    info.size = file.stat().st_size
                    tar.addfile(info, content)


def spread_text(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.0%} ({min(ratios):.0%} to {max(ratios):.0%})"


def loaders(bench: Bench) -> list[Row]:
    python = job_python(bench)
    os.environ.update(HF_HUB_OFFLINE="1", TOKENIZERS_PARALLELISM="false")
    pack(bench.scratch, 4, sorted(bench.photos.rglob("*.jp*g")))
    rows = []
    for name in ("shards", "hugging_face", "tokeniser"):
        ratios = []
        for _ in range(bench.pairs):
            real = float(output_of([*python, str(LOADERS), name, str(bench.scratch)]))
            options = ["--python", python[-2], "--threads=2", "--batch-size=16", "--model-rate=1e6"]
            result = bench.run(f"{LOADERS}:{name}", "--data", str(bench.scratch), *options)
            ratios.append(rate_of(result["points"][0]) / real)
        met = abs(statistics.median(ratios) - 1) <= 0.1
        rows.append(Row(f"{name} ÷ a plain loop", spread_text(ratios), "90% to 110%", met))
    return rows


@contextmanager
def served(bench: Bench, delay: float = 0, rate: float = 0) -> Iterator[str]:
    command = [sys.executable, "-B", str(SERVER), str(bench.scratch), str(delay), str(rate)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.kill()


def point_of(bench: Bench, source: Json, url: str, threads: int, *between: Json) -> Json:
    sweep = {"threads": threads, "batch_size": 16}
    config = {"dataset": url, "pipeline": [source, *between, MODEL], "sweep": sweep}
    point: Json = bench.run_config(config)["points"][0]
    return point


def limit_row(name: str, point: Json, expected: float, cause: str) -> Row:
    error = rate_of(point) / expected - 1
    named = f"{point['bottleneck']['resource']}, {point['limits'][0]['kind']}"
    predicted = point["predicted"]["items_per_second"] / expected - 1
    measured = f"{error:+.1%} (predicted {predicted:+.1%}); {named}"
    return Row(name, measured, f"within 10%; {cause}", abs(error) <= 0.1 and named == cause)


def link_rows(bench: Bench, source: Json, url: str, link_rate: float) -> list[Row]:
    """One worker, whose decoding takes a share of the time in which an item arrives."""
    rows = []
    for share in (0.6, 0.8, 1.5):
        decode = {"stage": "simulate", "name": "decode", "cpu_us": 1e6 * share / link_rate}
        point = point_of(bench, source, url, 1, decode)
        name = f"Shards at 20 MB/s, decoding for {share:.0%} of that time"
        cause = "network, serial" if share < 1 else "cpu, lane"
        rows.append(limit_row(name, point, link_rate / max(share, 1), cause))
    return rows


def curl_rate(url: str) -> float:
    """Bytes a second, over one connection."""
    command = ["curl", "--silent", "--fail", "--write-out", "%{size_download} %{time_total}\n"]
    for turn in range(16):
        command += ["--output", "/dev/null", f"{url}/{turn % 4}.tar"]
    lines = output_of(command).splitlines()
    sizes, seconds = zip(*(map(float, line.split()) for line in lines), strict=True)
    return float(sum(sizes) / sum(seconds))


def remote(bench: Bench) -> list[Row]:
    os.environ["no_proxy"] = "127.0.0.1"
    files = [bench.scratch / f"{index}.jpg" for index in range(OBJECTS)]
    for file in files:
        file.write_bytes(os.urandom(OBJECT_BYTES))
    pack(bench.scratch, 4, files)
    packed_bytes = (bench.scratch / "0.tar").stat().st_size / OBJECTS
    objects, stream = {"stage": "object_read"}, {"stage": "stream_read", "max_gigabytes": 1000}
    names, shards = f"/{{0..{OBJECTS - 1}}}.jpg", "/{0..3}.tar"
    rows = []
    with served(bench, delay=0.03) as url:
        for threads in (1, 8):
            point = point_of(bench, objects, url + names, threads)
            rows.append(
                limit_row(
                    f"30 ms of delay, {threads} at once", point, threads / 0.03, "network, lane"
                )
            )
    with served(bench, rate=20e6) as url:
        point = point_of(bench, objects, url + names, 4)
        rows.append(limit_row("Objects at 20 MB/s", point, 20e6 / OBJECT_BYTES, "network, serial"))
        point = point_of(bench, stream, url + shards, 4)
        rows.append(limit_row("Shards at 20 MB/s", point, 20e6 / packed_bytes, "network, serial"))
        rows += link_rows(bench, stream, url + shards, 20e6 / packed_bytes)
    of_curl, of_package = [], []
    with served(bench) as url:
        for _ in range(bench.pairs):
            ours = rate_of(point_of(bench, stream, url + shards, 1))
            of_curl.append(ours * packed_bytes / curl_rate(url))
            command = [*job_python(bench), str(LOADERS), "raw_shards", url + shards]
            of_package.append(ours / float(output_of(command)))
    return [
        *rows,
        Row("stream_read ÷ curl", spread_text(of_curl), "90%", statistics.median(of_curl) >= 0.9),
        Row(
            "stream_read ÷ webdataset",
            spread_text(of_package),
            "300%",
            statistics.median(of_package) >= 3,
        ),
    ]
