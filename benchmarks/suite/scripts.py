"""funnel run and advise on whole training scripts, against the rates that the scripts print."""

import math
import os
import statistics
import time
from pathlib import Path

from suite.bench import Bench, Json, Row, output_of, rate_of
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


def printed_rate(output: str) -> float:
    return float(output.rpartition("items/s:")[2].split()[0])


def rate_row(bench: Bench, job: Path) -> Row:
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
    error = statistics.median(apart)
    measured = f"{error:+.1%} ({statistics.median(same):+.1%} within the same run)"
    return Row(f"run on {job.stem}, against a plain run", measured, "within 10%", abs(error) <= 0.1)


def rates(bench: Bench) -> list[Row]:
    jobs = [reported_jobs() / f"{name}.py" for name in OVER_A_DATALOADER if bench.only in name]
    return [rate_row(bench, job) for job in jobs]


def advice_on(bench: Bench, job: list[str]) -> tuple[Json, float]:
    command = bench.command()
    command[1] = "advise"
    start = time.perf_counter()
    output_of([*command, "--", *job])
    return bench.last_result(), time.perf_counter() - start


def gain_row(bench: Bench, name: str, stated: float, before: list[str], after: list[str]) -> Row:
    def rate(command: list[str]) -> float:
        return printed_rate(output_of(["env", "SECONDS_TO_RUN=5", *command]))

    real = math.exp(
        statistics.mean(math.log(rate(after) / rate(before)) for _ in range(bench.pairs))
    )
    return Row(
        name, f"{stated:.2f}× stated, {real:.2f}× real", "within 20%", abs(stated / real - 1) <= 0.2
    )


def edited(job: list[str], settings: dict[str, str]) -> list[str]:
    words = [f"{name}={value}" for name, value in settings.items()]
    return ["env", *words, *job] if "OMP_NUM_THREADS" in settings else job + words


def gains(bench: Bench) -> list[Row]:
    python = job_python(bench)
    rows, times = [], []
    for name, wanted in MENDED_BY.items():
        job = [*python, str(TUNABLE), name]
        result, seconds = advice_on(bench, job)
        times.append(seconds)
        fixes = {fix["id"]: fix for fix in result["advice"] if fix["verdict"] == "helps"}
        rows += [
            Row(f"{one} on {name}", "not found", "helps", False)
            for one in wanted
            if one not in fixes
        ]
        for one, fix in fixes.items():
            after = edited(job, fix["settings"])
            rows.append(gain_row(bench, f"{one} on {name}", fix["measured_speedup"], job, after))

    job = [*python, str(PHOTO_JOB), str(bench.photos)]
    result, seconds = advice_on(bench, job)
    times.append(seconds)
    [stated] = [fix["measured_speedup"] for fix in result["advice"] if fix["id"] == "native_decode"]
    after = ["env", f"PYTHONPATH={bench.build / 'lib/funnel/python'}", *job, "native_decode=true"]
    rows.append(gain_row(bench, "native_decode on photos", stated, job, after))

    job = [*python, str(TUNABLE), "full_cores"]
    result, seconds = advice_on(bench, job)
    times.append(seconds)
    stated = result["estimate"]["halved_speedup"]
    rows.append(gain_row(bench, "Halving a function", stated, job, [*job, "cheaper=2"]))

    job = [*python, str(reported_jobs() / "worker_startup.py")]
    result, seconds = advice_on(bench, job)
    times.append(seconds)
    stated = result["advice"][0]["measured_speedup"]
    # Its own 8 s are a third start-up, which no setting removes.
    longer = bench.scratch / "worker_startup.py"
    longer.write_text(Path(job[-1]).read_text().replace("SECONDS = 8", "SECONDS = 30"))
    for label, script in (("8 s", job), ("30 s", [*python, str(longer)])):
        name = f"persistent_workers on worker_startup, over {label}"
        rows.append(gain_row(bench, name, stated, script, [*script, "--fixed"]))
    took = f"{max(times):.0f} s (median {statistics.median(times):.0f} s)"
    return [*rows, Row("The slowest answer, with all start-ups", took, "90 s", max(times) <= 90)]
