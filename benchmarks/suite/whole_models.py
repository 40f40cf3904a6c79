"""Does a whole model run in Funnel as fast as in a plain loop? On the CPU, on every core."""

import json
import os
import statistics

from suite.bench import Bench, Json, Row, output_of, rate_of
from suite.peer import ROOT, python_with_pytorch

BATCH_SIZE = 8
SECONDS = 4
THREADS = len(os.sched_getaffinity(0))


def row_for(name: str, ratios: list[float]) -> Row:
    median = statistics.median(ratios)
    measured = f"{median:.1%} ({min(ratios):.0%} to {max(ratios):.0%})"
    return Row(f"{name} / a plain loop's", measured, "90% to 110%", abs(median - 1) <= 0.1)


def against_plain_loops(bench: Bench) -> list[Row]:
    python = python_with_pytorch(bench)

    def plain(*arguments: object) -> Json:
        answer: Json = json.loads(output_of([python, "-B", *map(str, arguments)]))
        return answer

    def funnel(entry: Json) -> Json:
        config = {
            "pipeline": [entry | {"backend": "cpu", "interpreter": python}],
            "sweep": {"batch_size": BATCH_SIZE, "threads": THREADS, "image_size": 224},
            "measure": {"max_seconds": SECONDS},
        }
        point: Json = bench.run_config(config)["points"][0]
        return point

    rows = []
    for mode in ("training", "inference"):
        job = {"job": "model", "network": "resnet18", "training": mode == "training"}
        job |= {"batch_size": BATCH_SIZE, "seconds": SECONDS, "device": "cpu"}
        ratios = [
            rate_of(funnel({"stage": "torch", "network": "resnet18", "mode": mode}))
            / plain(ROOT / "tools/pytorch_peer/plain_jobs.py", json.dumps(job))["items_per_second"]
            for _ in range(bench.pairs)
        ]
        rows.append(row_for(f"torch:resnet18, {mode}: rate", ratios))

    script, file = ROOT / "benchmarks/user_code/onnx_loop.py", bench.scratch / "resnet18.onnx"
    output_of([python, "-B", str(script), str(file)])
    rates, latencies = [], []
    for _ in range(bench.pairs):
        point = funnel({"stage": "onnx", "file": str(file)})
        theirs = plain(script, file, BATCH_SIZE, THREADS, SECONDS)
        rates.append(rate_of(point) / theirs["items_per_second"])
        latencies.append(point["stages"][-1]["latency"]["median_us"] / theirs["median_us"])
    return [
        *rows,
        row_for("ResNet-18 in ONNX: rate", rates),
        row_for("ResNet-18 in ONNX: median latency", latencies),
    ]
