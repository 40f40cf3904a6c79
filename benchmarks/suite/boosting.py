"""funnel boost on unedited scripts, as ratios to the same scripts without it."""

import json
import statistics
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suite import fast_loader
from suite.bench import Bench, Row
from suite.fast_loader import DALI, USER_CODE, on_two_cores, start_dali
from suite.peer import Ask, peer, peer_in, python_with_pytorch

SECONDS = 1.5
PLAIN, BOOST, SCALED = "plain", "boost", "boost --scaled"
TIMES_DALI, MOST_LOSS = 2, 0.01


@dataclass(frozen=True)
class Script:
    name: str
    job: str
    # A folder among the scratch files, or none for the large photos.
    photos: str
    targets: dict[str, float]


SCRIPTS = [
    Script("ImageNet training", "training", "dense", {BOOST: 4}),
    Script("ImageNet validation", "validation", "dense", {BOOST: 2.2}),
    Script("timm's training", "timm_training", "dense", {BOOST: 1.6}),
    Script("fastai's get_preds", "fastai_predictions", "", {BOOST: 2, SCALED: 5}),
    Script("ViT's processor under Trainer", "vit_trainer", "", {BOOST: 2, SCALED: 3.5}),
    Script("ImageNet training, progressive", "training", "progressive", {BOOST: 1.6}),
]


def in_turns(sides: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(rounds):
        for name in list(sides)[:: -1 if number % 2 else 1]:
            rates[name].append(sides[name]())
    return rates


def ratio_row(name: str, ours: list[float], theirs: list[float], target: float) -> Row:
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    measured = (
        f"{ratio:.3g}× ({min(ratios):.3g} to {max(ratios):.3g}): "
        f"{statistics.median(ours):.0f} against {statistics.median(theirs):.0f} img/s"
    )
    return Row(name, measured, f">= {target}", ratio >= target)


def rate(ask: Ask, job: str, folder: Path, seconds: float = SECONDS) -> float:
    return float(ask({"job": job, "folder": str(folder), "seconds": seconds})["rate"])


def script_rows(bench: Bench, script: Script, jobs: dict[str, Ask], stack: ExitStack) -> list[Row]:
    folder = bench.scratch / script.photos if script.photos else bench.photos
    sides: dict[str, Callable[[], float]] = {
        mode: partial(rate, jobs[mode], script.job, folder) for mode in (PLAIN, *script.targets)
    }
    rows, case = [], fast_loader.Case(folder, 224, 0, 0)
    if script is SCRIPTS[0]:
        if dali := start_dali(stack, case):
            request = fast_loader.request(case, SECONDS) | {"training": True}
            sides[DALI] = lambda: dali(request)["rate"]
        else:
            rows.append(Row(DALI, "could not be installed or run", "runs", False))
    rates = in_turns(sides, bench.pairs)
    for mode, target in script.targets.items():
        rows.append(ratio_row(f"{script.name}: {mode}", rates[mode], rates[PLAIN], target))
    if DALI in rates:
        rows.append(ratio_row(f"  boost ÷ {DALI}", rates[BOOST], rates[DALI], TIMES_DALI))
    return rows


def unedited_scripts(bench: Bench) -> list[Row]:
    python, script = python_with_pytorch(bench), USER_CODE / "boost_jobs.py"
    with peer(bench, USER_CODE / "training_loaders.py", bench.build / "lib/funnel/python") as ask:
        for name in ("dense", "progressive"):
            copy = {"copy": str(bench.scratch / name), "progressive": name == "progressive"}
            ask({"task": "copy", "folder": str(bench.photos)} | copy)
    reports = {mode: bench.scratch / f"{mode}.json" for mode in (BOOST, SCALED)}
    rows = []
    with on_two_cores(), ExitStack() as stack:
        jobs = {PLAIN: stack.enter_context(peer_in(python, script))}
        for mode, report in reports.items():
            under = [bench.build / "bin/funnel", *mode.split(), "-o", report, "--"]
            jobs[mode] = stack.enter_context(peer_in(python, script, under=under))
        if bench.only in "Nothing to speed up":
            # A loss this small shows only over many short turns.
            sides: dict[str, Callable[[], float]] = {
                mode: partial(rate, jobs[mode], "small_arrays", bench.photos, 0.3)
                for mode in (PLAIN, BOOST)
            }
            rates = in_turns(sides, 10 * bench.pairs)
            rows.append(ratio_row("Nothing to speed up", rates[BOOST], rates[PLAIN], 1 - MOST_LOSS))
        for one in SCRIPTS:
            if bench.only in one.name:
                print(f"  {one.name}", file=sys.stderr)
                rows += script_rows(bench, one, jobs, stack)
    entries = [one for file in reports.values() for one in json.loads(file.read_text())["boosted"]]
    fell_back = sum(entry["fell_back"] for entry in entries)
    return [*rows, Row("Images that fell back", str(fell_back), "0", fell_back == 0)]
