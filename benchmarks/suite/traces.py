"""funnel report on traces, against Holistic Trace Analysis; and recorded steps, against a clock."""

import gzip
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from suite.bench import Bench, Json, Row, output_of

BENCHMARKS = Path(__file__).resolve().parents[1]
LARGE_BYTES = 1e9


def traces_of(bench: Bench) -> Path:
    return bench.photos.parent / "traces"


def report_command(bench: Bench, trace: Path) -> list[str]:
    return [str(bench.build / "bin/funnel"), "report", str(trace), "--json"]


def explained(bench: Bench, trace: Path) -> Json:
    return dict(json.loads(output_of(report_command(bench, trace))))


def hta_command(trace: Path) -> list[str]:
    python = output_of([str(BENCHMARKS / "install-hta")]).strip()
    return [python, str(BENCHMARKS / "user_code/hta_idle.py"), str(trace)]


def idle_time(bench: Bench) -> list[Row]:
    rows = []
    for trace in sorted(traces_of(bench).glob("*.json.gz")):
        peer = subprocess.run(hta_command(trace), capture_output=True, text=True, check=False)
        name = f"idle, {trace.name.partition('.')[0]}"
        if peer.returncode != 0:
            rows.append(Row(name, "HTA does not open it", "", None))
            continue
        shares = explained(bench, trace)["gpu_time"]["shares"]
        own, theirs = shares["host"] + shares["data_wait"], float(peer.stdout.split()[-1])
        rows.append(Row(name, f"{own:.1%}, HTA {theirs:.1%}", "±2", abs(own - theirs) <= 0.02))
    starved, fed = (
        explained(bench, traces_of(bench) / f"v100-resnet50-{workers}-workers.json.gz")
        for workers in (0, 4)
    )
    least = starved["gpu_time"]["causes"][0]["least_step_seconds"]
    real = fed["step_time"]["seconds"]
    text = f"at least {1e3 * least:.0f} ms; {1e3 * real:.0f} with workers"
    return [*rows, Row("V100, a step with no wait for data", text, "a bound", least <= real)]


def write_large_trace(source: Path, target: Path) -> None:
    """Repeats the steps of a real one."""
    document = json.loads(gzip.decompress(source.read_bytes()))
    events = [event for event in document.pop("traceEvents") if event.get("cat") != "Trace"]
    times = [event["ts"] for event in events if event["ph"] == "X"]
    length = max(times) - min(times) + 10_000
    with target.open("w") as file:
        file.write(json.dumps(document)[:-1] + ', "traceEvents": [\n{"ph": "M", "name": "start"}')
        while file.tell() < LARGE_BYTES:
            file.write("".join(",\n" + json.dumps(event) for event in events))
            for event in events:
                event["ts"] += length
                if (name := event.get("name", "")).startswith("ProfilerStep#"):
                    event["name"] = f"ProfilerStep#{int(name.partition('#')[2]) + 100}"
                for key in event.get("args", {}).keys() & {"correlation", "External id"}:
                    event["args"][key] += 100_000
        file.write("]}")


def seconds_and_bytes(command: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return time.perf_counter() - start, 1024.0 * usage.ru_maxrss


def large_trace(bench: Bench) -> list[Row]:
    trace = bench.scratch / "large.json"
    write_large_trace(traces_of(bench) / "a100-nccl.json.gz", trace)
    seconds, memory = seconds_and_bytes(report_command(bench, trace))
    peer_seconds, peer_memory = seconds_and_bytes(hta_command(trace))
    trace.unlink()
    ratio = peer_seconds / seconds
    return [
        Row("1 GB of trace, time", f"{seconds:.1f} s", "15 s", seconds < 15),
        Row("  memory", f"{memory / 1e9:.2f} GB; HTA {peer_memory / 1e9:.1f}", "1", memory < 1e9),
        Row("  against HTA", f"{ratio:.1f}× as fast", "10×", ratio >= 10),
    ]


def step_parts(bench: Bench) -> list[Row]:
    if not bench.pytorch:
        return [Row("parts of a step", "needs --pytorch", "", None)]
    rows, output = [], bench.scratch / "watch.json"
    watch = [str(bench.build / "bin/funnel"), "watch", "--gpu-steps=5", "-o", str(output), "--"]
    for model in ("resnet18", "tiny layers"):
        errors, slowdowns = [], []
        for _ in range(bench.pairs):
            script = [str(bench.pytorch), str(BENCHMARKS / "user_code/timed_parts.py"), model]
            own = json.loads(output_of(watch + script))
            steps = json.loads(output.read_text())["step_time"]
            errors.append(max(abs(steps["shares"][part] - own[part]) for part in own))
            slowdowns.append(steps["recording_slowdown"])
        slowdown = statistics.median(slowdowns)
        text = f"{100 * max(errors):.1f} points off at most; recorded {slowdown:.2f}× as long"
        rows.append(Row(f"parts of a step, {model}", text, "", None))
    return rows
