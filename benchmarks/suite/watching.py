"""funnel watch on a real PyTorch job: its verdicts, and what watching costs."""

import json
import os
import subprocess
import time

from suite.bench import Bench, Json, Row, output_of
from suite.peer import ROOT, python_with_pytorch

SECONDS = 10


def job(bench: Bench, workers: int, model: str, seconds: float) -> list[str]:
    script = ROOT / "benchmarks/user_code/torch_job.py"
    arguments = [script, bench.photos, workers, model, seconds]
    return [python_with_pytorch(bench), "-B", *map(str, arguments)]


def verdict(bench: Bench, workers: int, model: str, finding: str) -> Row:
    saved = bench.scratch / "watch.json"
    watch = [str(bench.build / "bin/funnel"), "watch", "-o", str(saved), "--"]
    output_of(watch + job(bench, workers, model, SECONDS))
    seen: Json = json.loads(saved.read_text())
    findings = [one["id"] for one in seen["findings"]]
    return Row(
        f"Watching PyTorch, {model} model, {workers} workers",
        f"{seen['bound']} on {seen['cores_used']:.1f} cores: {', '.join(findings)}",
        f"cpu: {finding}",
        seen["bound"] == "cpu" and finding in findings and seen["frameworks"] == ["PyTorch"],
    )


def cost(bench: Bench, workers: int, *options: str) -> Row:
    """The CPU time of the whole watching process, as the kernel counts it."""
    with subprocess.Popen(job(bench, workers, "small", 2 * SECONDS)) as running:
        time.sleep(SECONDS)
        command = [str(bench.build / "bin/funnel"), "watch", "--pid", str(running.pid), *options]
        start = time.perf_counter()
        watch = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(watch.pid, 0)
        share = (usage.ru_utime + usage.ru_stime) / (time.perf_counter() - start)
    return Row(
        " ".join([f"The cost of watching it, with {workers} workers", *options]),
        f"{share:.2%} of a core",
        "under 1%" if options else "",
        status == 0 and share < 0.01 if options else None,
    )


def pytorch_job(bench: Bench) -> list[Row]:
    cores = len(os.sched_getaffinity(0))
    return [
        verdict(bench, 0, "small", "single_thread"),
        verdict(bench, 1, "small", "too_few_workers"),
        verdict(bench, cores, "small", "cores_full"),
        verdict(bench, 1, "resnet", "all_cores_normal"),
        verdict(bench, 4 * cores, "small", "oversubscribed"),
        cost(bench, cores, "--no-probe"),
        cost(bench, 4 * cores, "--no-probe"),
        cost(bench, 4 * cores),
    ]
