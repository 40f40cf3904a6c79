"""funnel advise on jobs with the real libraries, against the same jobs once they are edited."""

import json
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from suite.bench import Bench, Json, Row, output_of
from suite.peer import ROOT
from suite.probing import job_python, reported_jobs

# Those on which a listed fix gains 1.25 times or more by hand, and those with nothing to fix.
SLOW = ("pytorch", "trainer", "timm", "ultralytics", "fastai", "keras", "jax", "convnet")
SLOW_REPORTED = ("epoch_gap", "worker_startup", "lightning_job")
HEALTHY = ("dqn", "model_bound")
WORTH_HAVING = 1.25
OPTIONS = {
    "num_workers": "--workers={}",
    "native_decode": "--native-decode",
    "cache": "--cache",
    "precision": "--precision={}",
    "channels_last": "--channels-last",
    "compile": "--compile",
}


@dataclass(frozen=True)
class Answer:
    result: Json
    starts: int
    # With the script's start-up, which the target leaves out.
    seconds: float

    @property
    def first_fix(self) -> str:
        best = self.result["combination"]
        return best["steps"][0]["id"] if best else "nothing"

    @property
    def compile_seconds(self) -> int:
        """Compiling has a time of its own, on top of the trials'."""
        text = " ".join(fix["message"] for fix in self.result["advice"])
        return sum(map(int, re.findall(r"Compiling (?:took|did not end within) (\d+) s", text)))


def printed_rate(output: str) -> float:
    return float(output.rpartition("items/s:")[2].split()[0])


def is_reported(name: str) -> bool:
    return name in (*SLOW_REPORTED, "model_bound")


def command_for(bench: Bench, name: str, photos: Path) -> list[str]:
    if is_reported(name):
        return [*job_python(bench), str(reported_jobs() / f"{name}.py")]
    script = ROOT / f"benchmarks/real_jobs/{name}_job.py"
    return [*job_python(bench), str(script), str(photos), str(bench.scratch / name / photos.name)]


def advice_on(bench: Bench, arguments: list[str]) -> Answer:
    command = [*bench.command(), *arguments]
    command[1] = "advise"
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return Answer(bench.last_result(), done.stderr.count("Start "), time.perf_counter() - start)


def edited(bench: Bench, name: str, settings: dict[str, str]) -> list[str]:
    if is_reported(name):
        return [*command_for(bench, name, bench.photos), "--fixed"]
    photos = bench.photos
    if side := settings.get("pre_resize"):
        photos = bench.scratch / f"photos-{side}"
        output_of([bench.command()[0], "prepare", str(bench.photos), str(photos), f"--size={side}"])
    variables = [f"{key}={value}" for key, value in settings.items() if key.isupper()]
    variables.append(f"PYTHONPATH={bench.build / 'lib/funnel/python'}")
    options = [OPTIONS[key].format(value) for key, value in settings.items() if key in OPTIONS]
    under = [bench.command()[0], "boost", "--"] if "boost" in settings else []
    return ["env", *variables, *under, *command_for(bench, name, photos), *options]


def own_rate(bench: Bench, name: str, command: list[str]) -> float:
    if not is_reported(name):
        last_line = output_of([*command, "--seconds=4"]).splitlines()[-1]
        return float(json.loads(last_line)["items_per_second"])
    # A stated gain is for a long run, and their own 8 s are up to a third start-up.
    script = reported_jobs() / f"{name}.py"
    longer = bench.scratch / script.name
    longer.write_text(script.read_text().replace("SECONDS = 8", "SECONDS = 20"))
    return printed_rate(output_of([str(longer) if one == str(script) else one for one in command]))


def gain_row(bench: Bench, name: str, best: Json) -> Row:
    settings = {key: value for step in best["steps"] for key, value in step["settings"].items()}
    before, after = command_for(bench, name, bench.photos), edited(bench, name, settings)
    # One pair by itself is often 15% off.
    real = statistics.geometric_mean(
        own_rate(bench, name, after) / own_rate(bench, name, before)
        for _ in range(1 if is_reported(name) else 3)
    )
    stated = best["measured_speedup"]
    return Row(
        f"{name}: {' and '.join(step['id'] for step in best['steps'])}",
        f"{stated:.2f}× stated{', emulated' if best['emulated'] else ''}, {real:.2f}× real",
        "within 15%",
        abs(stated / real - 1) <= 0.15,
    )


def editable_best(name: str, result: Json) -> Json | None:
    """Only one job has options for the edits to its model."""
    best: Json | None = result["combination"]
    if not best or name == "convnet" or all(one["changes"] != "numbers" for one in best["steps"]):
        return best
    helpful = (fix for fix in result["advice"] if fix["verdict"] == "helps")
    return next(({**fix, "steps": [fix]} for fix in helpful if fix["changes"] != "numbers"), None)


def rows_for(bench: Bench, name: str, answers: list[Answer]) -> list[Row]:
    firsts = [answer.first_fix for answer in answers]
    if name in HEALTHY:
        return [Row(f"{name}: advice", ", ".join(firsts), "nothing", set(firsts) == {"nothing"})]
    bests = [best for answer in answers if (best := answer.result["combination"])]
    gains = sum(best["measured_speedup"] >= WORTH_HAVING for best in bests)
    is_met = gains >= 0.9 * len(answers) and len(set(firsts)) == 1
    rows = [Row(f"{name}: advice", ", ".join(firsts), "one fix, in 9 runs of 10", is_met)]
    editable = [best for answer in answers if (best := editable_best(name, answer.result))]
    return rows + [gain_row(bench, name, best) for best in editable[:1]]


def answers(bench: Bench) -> list[Row]:
    rows, all_answers = [], []
    for name in (*SLOW, *SLOW_REPORTED, *HEALTHY):
        if bench.only in name:
            if name == "lightning_job":
                # It makes its photos at its first start, and Funnel would drop them.
                output_of(command_for(bench, name, bench.photos))
            job = ["--", *command_for(bench, name, bench.photos)]
            own = [advice_on(bench, job) for _ in range(bench.pairs)]
            all_answers += own
            rows += rows_for(bench, name, own)
    times = [answer.seconds - answer.compile_seconds for answer in all_answers]
    starts = max(answer.starts for answer in all_answers)
    took = f"{max(times):.0f} s (median {statistics.median(times):.0f} s)"
    return [
        *rows,
        Row(
            "The slowest answer, with its start-up, less compiling", took, "90 s", max(times) <= 90
        ),
        Row("The most starts", str(starts), "3", starts <= 3),
    ]


def cores_needed(bench: Bench) -> list[Row]:
    job = ["--model-rate=3000", "--", *command_for(bench, "pytorch", bench.photos)]
    cores = [advice_on(bench, job).result["sizing"]["cores_to_feed_gpu"] for _ in range(5)]
    spread = max(cores) / min(cores) - 1
    measured = f"{min(cores):.1f} to {max(cores):.1f} ({spread:.0%})"
    return [Row("Cores for 3,000 samples/s, in five runs", measured, "within 20%", spread <= 0.2)]
