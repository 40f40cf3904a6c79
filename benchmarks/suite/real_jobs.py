"""funnel watch on jobs with the real libraries, against what each job measures by itself."""

import json

from suite.bench import Bench, Json, Row, output_of
from suite.peer import ROOT
from suite.probing import job_python, watching

WITH_A_LOADER = ("pytorch", "trainer", "lightning", "timm", "ultralytics", "fastai", "keras", "jax")
JOBS = (*WITH_A_LOADER, "dqn", "server")
CACHED_SECONDS = 5


def jobs_named(part: str) -> list[str]:
    return [name for name in JOBS if part in name]


def truth_of(command: list[str]) -> Json:
    truth: Json = json.loads(output_of(command).splitlines()[-1])
    return truth


def true_wait(name: str, job: list[str], truth: Json) -> tuple[float, str]:
    if name not in WITH_A_LOADER:
        return 0, "it has no loader"
    if truth["data_wait"] is not None:
        return truth["data_wait"], "own clock"
    cached = truth_of([*job, "--cached", "--seconds", str(CACHED_SECONDS)])
    return max(1 - truth["items_per_second"] / cached["items_per_second"], 0), "cached batch"


def cause_row(name: str, seen: Json, truth: Json) -> Row:
    first = seen["functions"][0]["name"] if seen["functions"] else "no function"
    return Row(
        f"{name}: cause",
        f"{seen['cause'] or 'no loop'}, {first}",
        f"{truth['cause'] or 'no loop'}, {' or '.join(truth['functions'])}",
        seen["cause"] == truth["cause"] and first in truth["functions"],
    )


def check(bench: Bench, name: str) -> list[Row]:
    script = ROOT / f"benchmarks/real_jobs/{name}_job.py"
    job = [*job_python(bench), str(script), str(bench.photos), str(bench.scratch / name)]
    truth = truth_of(watching(bench) + job)
    seen: Json = json.loads((bench.scratch / "watch.json").read_text())
    rows = [cause_row(name, seen, truth)]
    if truth["cause"] is None:
        return rows
    if not (loop := seen["loop"]):
        return [*rows, Row(f"{name}: rate and data wait", "no loop", "a loop", False)]
    rate, true_rate = loop["items_per_second"] or 0, truth["items_per_second"]
    wait, (waited, source) = loop["shares"]["data_wait"] or 0, true_wait(name, job, truth)
    return [
        *rows,
        Row(
            f"{name}: items/s",
            f"{rate:,.1f} ({rate / true_rate - 1:+.1%})",
            f"within 10% of {true_rate:,.1f}",
            abs(rate / true_rate - 1) <= 0.1,
        ),
        Row(
            f"{name}: data wait",
            f"{wait:.1%}",
            f"within 10 points of {waited:.1%} ({source})",
            abs(wait - waited) <= 0.1,
        ),
    ]


def answers(bench: Bench) -> list[Row]:
    return [row for name in jobs_named(bench.only) for row in check(bench, name)]
