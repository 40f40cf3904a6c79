"""Loads on model servers: the figures against hey and wrk, and whether a planted cost is named."""

import json
import os
import re
import shutil
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from suite.bench import Bench, Row, output_of, rate_of
from suite.peer import ROOT

SECONDS = 3
PAIRS = 7
IN_FLIGHT = 4
SIDE = 64
FIGURES = ["rate", "median latency in ms", "99th percentile in ms"]
# Each planted cost, and the functions that it is in.
PLANTED = {"preprocessing": {"first"}, "json": {"jsonable_encoder", "render"}, "model": {"second"}}

WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
function done(summary)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, errors.status + errors.read + errors.write)
end
"""


@dataclass(frozen=True)
class Case:
    name: str
    server: str
    path: str
    options: list[str]
    # What the peer sends: the same as Funnel, but made here.
    body: bytes
    headers: dict[str, str]
    in_flight: int = IN_FLIGHT


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port


def server_command(python: str, port: int, *arguments: str) -> list[str]:
    return [
        python,
        "-B",
        str(ROOT / "benchmarks/user_code/model_servers.py"),
        str(port),
        *arguments,
    ]


@contextmanager
def running(python: str, kind: str) -> Iterator[str]:
    """It has a core to itself, so that neither client's own work slows it."""
    port, cores = free_port(), os.sched_getaffinity(0)
    command = ["taskset", "-c", str(max(cores)), *server_command(python, port, kind)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                if server.poll() is not None:
                    raise RuntimeError(f"{' '.join(command)} ended")
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            os.sched_setaffinity(0, cores - {max(cores)} or cores)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.sched_setaffinity(0, cores)
            server.kill()


def cases_for(photo: Path, small: Path) -> list[Case]:
    pixels = np.asarray(Image.open(photo).convert("RGB").resize((SIDE, SIDE))) / 255
    pixels = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)
    # As short as a float32 can be written.
    rows = [[[float(str(value)) for value in pixel] for pixel in row] for row in pixels]
    instances = json.dumps({"instances": [rows]}, separators=(",", ":")).encode()
    tensor = {"name": "pixels", "shape": [1, 3, SIDE, SIDE], "datatype": "FP32"}
    head = json.dumps(
        {
            "inputs": [tensor | {"parameters": {"binary_data_size": pixels.nbytes}}],
            "parameters": {"binary_data_output": True},
        }
    ).encode()
    binary = head + struct.pack(f"<{pixels.size}f", *pixels.transpose(2, 0, 1).ravel())
    as_bytes = {"Content-Type": "application/octet-stream"}
    as_file = {"Content-Type": "image/jpeg"}
    tensors = [str(small.parent), "--batch-size=1", f"--image-size={SIDE}"]
    return [
        Case(
            "KServe, tf-serving",
            "kserve",
            "/v1/models/m:predict",
            [*tensors, "--request=tf-serving"],
            instances,
            {"Content-Type": "application/json"},
        ),
        Case(
            "KServe, binary tensors",
            "kserve",
            "/v2/models/m/infer",
            [*tensors, "--request=kserve"],
            binary,
            as_bytes | {"Inference-Header-Content-Length": str(len(head))},
        ),
        Case(
            "FastAPI with ONNX Runtime",
            "fastapi",
            "/answer",
            [str(photo.parent)],
            photo.read_bytes(),
            as_file,
        ),
        Case(
            "A trivial server", "trivial", "/", [str(small.parent)], small.read_bytes(), as_file, 16
        ),
    ]


def by_wrk(bench: Bench, case: Case, url: str) -> list[float]:
    """The rate alone: wrk adds made-up samples to its latencies after each slow reply."""
    (bench.scratch / "post.lua").write_text(WRK_SCRIPT)
    command = ["wrk", "-t1", f"-c{case.in_flight}", f"-d{SECONDS}s", "-spost.lua", url]
    done = subprocess.run(command, cwd=bench.scratch, capture_output=True, text=True, check=True)
    rate, errors = map(float, done.stdout.splitlines()[-1].split())
    if errors:
        raise RuntimeError(f"wrk's requests to {url} failed:\n{done.stdout}")
    return [rate]


def by_hey(bench: Bench, case: Case, url: str) -> list[float]:
    command = ["hey", "-m=POST", f"-D={bench.scratch / 'body'}", f"-c={case.in_flight}"]
    command += [f"-H={name}: {value}" for name, value in case.headers.items()]
    said = output_of([*command, f"-z={SECONDS}s", url])
    if re.findall(r"\[(\d+)\]\s+\d+ responses", said) != ["200"] or "Error" in said:
        raise RuntimeError(f"hey's requests to {url} failed:\n{said}")
    rate, p50, p99 = map(float, re.findall(r"(?:Requests/sec:|50% in|99% in)\s+([\d.]+)", said))
    return [rate, 1e3 * p50, 1e3 * p99]


def by_funnel(bench: Bench, case: Case, url: str) -> list[float]:
    load = [f"--endpoint={url}", f"--threads={case.in_flight}", f"--max-seconds={SECONDS / 0.85}"]
    (point,) = bench.run(*case.options, *load)["points"]
    if point["requests"]["failed"]:
        raise RuntimeError(f"Funnel's requests to {url} failed: {point['requests']['error']}")
    return [rate_of(point), *(point["requests"]["latency_ms"][key] for key in ("p50", "p99"))]


def against_peer(bench: Bench, python: str, case: Case) -> list[Row]:
    is_trivial = case.server == "trivial"
    peer, by_peer, count = ("wrk", by_wrk, 3) if is_trivial else ("hey", by_hey, PAIRS)
    (bench.scratch / "body").write_bytes(case.body)
    with running(python, case.server) as origin:
        url = origin + case.path
        # This warms the server up.
        by_funnel(bench, case, url)
        pairs = [(by_funnel(bench, case, url), by_peer(bench, case, url)) for _ in range(count)]
    rows = []
    for index, name in enumerate(FIGURES[: len(pairs[0][1])]):
        ratios = [ours[index] / theirs[index] for ours, theirs in pairs]
        ratio, usual = median(ratios), median(theirs[index] for _, theirs in pairs)
        rows.append(
            Row(
                f"{case.name}: {name}",
                f"{ratio:.3f} of {peer}'s {usual:,.1f} ({min(ratios):.2f} to {max(ratios):.2f})",
                "0.8 or more" if is_trivial else "within 5%",
                ratio >= 0.8 if is_trivial else abs(ratio - 1) <= 0.05,
            )
        )
    return rows


def planted(bench: Bench, python: str, work: str) -> Row:
    named = []
    for _ in range(5):
        port = free_port()
        load = [f"--endpoint=http://127.0.0.1:{port}/answer", "--threads=4", "--max-seconds=2"]
        command = bench.command(str(bench.photos), *load)
        output_of([*command, "--", *server_command(python, port, "fastapi", work)])
        seen = bench.last_result()["points"][0]["server"]
        named.append((seen["work"], str(seen["function"]).split()[0]))
    right = sum(kind == work and function in PLANTED[work] for kind, function in named)
    found = ", ".join(f"{kind} in {function}" for kind, function in sorted(set(named)))
    return Row(f"A planted cost in {work}", f"{right} of 5: {found}", "5 of 5", right == 5)


def against_peers(bench: Bench) -> list[Row]:
    python = output_of([str(ROOT / "benchmarks/install-servers")]).strip()
    photo, small = bench.scratch / "photo/a.jpg", bench.scratch / "small/a.jpg"
    for file in (photo, small):
        file.parent.mkdir()
    shutil.copy(min(bench.photos.rglob("*.jpg")), photo)
    # Decoding a whole photo for each tensor could make the client the limit.
    Image.open(photo).resize((SIDE, SIDE)).save(small)
    rows = [row for case in cases_for(photo, small) for row in against_peer(bench, python, case)]
    return rows + [planted(bench, python, work) for work in PLANTED]
