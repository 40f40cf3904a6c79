"""funnel run and advise on whole training scripts, against the rates that the scripts print."""

import math
import os
import statistics
from pathlib import Path

from suite.bench import Bench, Row, output_of, rate_of
from suite.job_advice import advice_on, printed_rate
from suite.peer import ROOT
from suite.probing import OVER_A_DATALOADER, job_python, reported_jobs

TUNABLE = ROOT / "benchmarks/user_code/tunable_job.py"
PHOTO_JOB = ROOT / "benchmarks/user_code/photo_job.py"
# The setting that must be found to help.
MENDED_BY = {
    "no_workers": ["more_threads"],
    "remote": ["more_threads", "fetch_threads"],
    "short_epochs": ["persistent_workers"],
    "uneven": ["prefetch"],
    "nested_pools": ["inner_threads"],
}


def rate_errors(bench: Bench, job: Path) -> tuple[float, float]:
    """Against the rate that the script prints in the same run, and in a plain one."""
    command = [*job_python(bench), str(job)]
    log = bench.scratch / "printed"
    # A pipe, since what the script writes to a file is dropped.
    log.unlink(missing_ok=True)
    os.mkfifo(log)
    printed = os.open(log, os.O_RDWR | os.O_NONBLOCK)
    same, apart = [], []
    for _ in range(bench.pairs):
        plain = printed_rate(output_of(command))
        # The script ends within Funnel's ten seconds, so it prints its rate for that run too.
        logged = ["sh", "-c", 'log=$1; shift; "$@" >> "$log"', "sh", str(log), *command]
        output_of([*bench.command(), "--", *logged])
        stated = rate_of(bench.last_result()["points"][0])
        same.append(stated / printed_rate(os.read(printed, 1 << 16).decode()) - 1)
        apart.append(stated / plain - 1)
    os.close(printed)
    return statistics.median(same), statistics.median(apart)


def rates(bench: Bench) -> list[Row]:
    rows, errors = [], []
    for name in (name for name in OVER_A_DATALOADER if bench.only in name):
        same, error = rate_errors(bench, reported_jobs() / f"{name}.py")
        measured = f"{error:+.1%} ({same:+.1%} within the same run)"
        errors.append(abs(error))
        rows.append(Row(f"run on {name}, against a plain run", measured, "10%", abs(error) <= 0.1))
    median = statistics.median(errors)
    return [*rows, Row("The median error", f"{median:.1%}", "5%", median <= 0.05)]


def gain_row(bench: Bench, name: str, stated: float, before: list[str], after: list[str]) -> Row:
    def rate(command: list[str]) -> float:
        return printed_rate(output_of(["env", "SECONDS_TO_RUN=5", *command]))

    real = math.exp(
        statistics.mean(math.log(rate(after) / rate(before)) for _ in range(bench.pairs))
    )
    return Row(
        name,
        f"{stated:.2f}× stated, {real:.2f}× real",
        "within 15%",
        abs(stated / real - 1) <= 0.15,
    )


def edited(job: list[str], settings: dict[str, str]) -> list[str]:
    words = {name: f"{name}={value}" for name, value in settings.items()}
    variables = [words.pop(name) for name in settings if name.isupper()]
    return ["env", *variables, *job, *words.values()]


def gains(bench: Bench) -> list[Row]:
    python = job_python(bench)
    rows = []
    for name, wanted in MENDED_BY.items():
        job = [*python, str(TUNABLE), name]
        result = advice_on(bench, ["--", *job]).result
        fixes = {fix["id"]: fix for fix in result["advice"] if fix["verdict"] == "helps"}
        rows += [
            Row(f"{one} on {name}", "not found", "helps", False)
            for one in wanted
            if one not in fixes
        ]
        for one, fix in list(fixes.items())[:1]:
            after = edited(job, fix["settings"])
            rows.append(gain_row(bench, f"{one} on {name}", fix["measured_speedup"], job, after))

    job = [*python, str(PHOTO_JOB), str(bench.photos)]
    result = advice_on(bench, ["--", *job]).result
    [stated] = [fix["measured_speedup"] for fix in result["advice"] if fix["id"] == "native_decode"]
    after = ["env", f"PYTHONPATH={bench.build / 'lib/funnel/python'}", *job, "native_decode=true"]
    rows.append(gain_row(bench, "native_decode on photos", stated, job, after))

    job = [*python, str(TUNABLE), "full_cores"]
    result = advice_on(bench, ["--", *job]).result
    stated = result["estimate"]["halved_speedup"]
    rows.append(gain_row(bench, "Halving a function", stated, job, [*job, "cheaper=2"]))
    return rows
