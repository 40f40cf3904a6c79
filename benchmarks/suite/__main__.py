"""Runs the benchmarks and prints one table. Exits 1 if a target is missed."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from suite import (
    accuracy,
    advising,
    boosting,
    comparing,
    doctor,
    faithfulness,
    fast_loader,
    field_cases,
    footprint,
    job_advice,
    million,
    models,
    overhead,
    preparing,
    probing,
    protection,
    python_stage,
    ranks,
    real_jobs,
    scripts,
    servers,
    streams,
    traces,
    training_loader,
    traps,
    truth,
    watching,
    whole_models,
)
from suite.bench import Bench, Row

PARTS: dict[str, Callable[[Bench], list[Row]]] = {
    "truth": truth.truth,
    "verdict": accuracy.clear_pipelines,
    "close": accuracy.close_pipelines,
    "photos": accuracy.real_photos,
    "mixed-photos": accuracy.mixed_photos,
    "synthetic": accuracy.synthetic_photos,
    "traps": traps.traps,
    "overhead": overhead.per_stage,
    "loop": overhead.against_plain_loop,
    "time": footprint.run_time,
    "memory": footprint.memory,
    "million": million.million_files,
    "models": models.against_pytorch,
    "whole-models": whole_models.against_plain_loops,
    "dataloader": python_stage.against_dataloader,
    "python-call": python_stage.call_cost,
    "doctor": doctor.answer_time,
    "compare": comparing.change_or_drift,
    "compare-time": comparing.many_points,
    "watch": watching.pytorch_job,
    "probe": probing.answers,
    "probe-cost": probing.cost,
    "real-jobs": real_jobs.answers,
    "trace-idle": traces.idle_time,
    "trace-speed": traces.large_trace,
    "step-parts": traces.step_parts,
    "script-rate": scripts.rates,
    "script-advice": scripts.gains,
    "job-advice": job_advice.answers,
    "job-sizing": job_advice.cores_needed,
    "protection-cost": protection.cost,
    "protection": protection.trainer,
    "loaders": streams.loaders,
    "remote": streams.remote,
    "servers": servers.against_peers,
    "fast-loader": fast_loader.against_peers,
    "training-loader": training_loader.against_peers,
    "fidelity": faithfulness.against_torchvision,
    "boost": boosting.unedited_scripts,
    "prepare": preparing.against_pillow,
    "advise": advising.photos,
    "advise-dataloader": advising.dataloader,
    "sizing": advising.cores_needed,
    "field": field_cases.field_cases,
    "budget": advising.budget,
    "ranks": ranks.scaling,
}
NEED_PHOTOS = {
    "real-jobs",
    "loaders",
    "servers",
    "script-advice",
    "job-advice",
    "job-sizing",
    "protection-cost",
    "protection",
    "truth",
    "ranks",
    "advise",
    "advise-dataloader",
    "sizing",
    "field",
    "doctor",
    "photos",
    "mixed-photos",
    "synthetic",
    "loop",
    "memory",
    "million",
    "dataloader",
    "compare",
    "compare-time",
    "watch",
    "fast-loader",
    "training-loader",
    "fidelity",
    "boost",
    "prepare",
}


def cpu_ticks() -> tuple[int, int]:
    """The machine's stolen and total CPU time so far."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[-1], sum(ticks)


def print_table(rows: list[Row]) -> None:
    lines = [("Check", "Measured", "Target", "")]
    outcomes = {True: "met", False: "MISSED", None: ""}
    lines += [(row.name, row.measured, row.target, outcomes[row.met]) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def main() -> int:
    root = Path(__file__).resolve().parents[2]
    data = Path(os.environ.get("FUNNEL_TEST_DATA", root.parent / "shared/data"))
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--photos", type=Path, default=data / "photos-1024x750", help="real JPEGs")
    parser.add_argument("--seed", type=int, default=1, help="for the generated pipelines")
    parser.add_argument("--pairs", type=int, default=7, help="against a peer: runs of each side")
    parser.add_argument("--only", default="", help="the models or jobs whose names have this")
    parser.add_argument("--pytorch", type=Path, help="a Python that has PyTorch and torchvision")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    parts = arguments.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if NEED_PHOTOS.intersection(parts) and not arguments.photos.is_dir():
        parser.error(
            f"{arguments.photos} is not a folder; give --photos a folder of 1024×750 JPEGs"
        )
    if arguments.pairs < 1:
        parser.error("--pairs must be at least 1")
    if "models" in parts and not models.cases_named(arguments.only):
        parser.error(f"--only matches none of: {', '.join(case.name for case in models.CASES)}")
    if "real-jobs" in parts and not real_jobs.jobs_named(arguments.only):
        parser.error(f"--only matches none of: {', '.join(real_jobs.JOBS)}")

    build = arguments.build.resolve()
    scratch = build / "benchmarks/last-run"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    bench = Bench(
        build,
        arguments.photos.resolve(),
        scratch,
        arguments.seed,
        arguments.pytorch,
        arguments.pairs,
        arguments.only,
    )
    rows = []
    stolen_before, total_before = cpu_ticks()
    for part in parts:
        print(f"Running: {part}", file=sys.stderr)
        rows += (found := PARTS[part](bench))
        # So that a run which is stopped keeps what it has.
        for row in found:
            print(f"  {row.name}: {row.measured}", file=sys.stderr)
    print_table(rows)
    stolen, total = cpu_ticks()
    share = (stolen - stolen_before) / max(total - total_before, 1)
    print(f"The hypervisor took {share:.1%} of the CPUs' time meanwhile.")
    return 1 if any(row.met is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
