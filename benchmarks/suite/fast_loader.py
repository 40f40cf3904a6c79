"""configs/fast-loader.json in turn with its peers, on the same files and the same two cores."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from suite.bench import Bench, Json, Row, rate_of
from suite.peer import ROOT, Ask, peer, peer_in, python_with_pytorch

CONFIG = ROOT / "configs/fast-loader.json"
USER_CODE = ROOT / "benchmarks/user_code"
CORES, BATCH_SIZE, SECONDS, RUNS = 2, 64, 3, 3
LEAST_PSNR, FAITHFUL_PSNR = 34, 50  # at a reduced scale, and by default
FUNNEL, PLAIN, DRAFT, DALI = "Funnel", "DataLoader", "DataLoader with draft()", "DALI on the CPU"
Loaders = dict[str, Callable[[], float]]


@dataclass(frozen=True)
class Case:
    folder: Path
    side: int
    times_dataloader: float
    times_best_peer: float

    def __str__(self) -> str:
        return f"{self.folder.name} to {self.side}"


@contextmanager
def on_two_cores() -> Iterator[None]:
    """The processes that start meanwhile inherit them."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:CORES])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def request(case: Case, seconds: float = SECONDS) -> Json:
    settings = {"folder": str(case.folder), "side": case.side, "seconds": seconds}
    return settings | {"workers": CORES, "batch_size": BATCH_SIZE}


def start_dali(stack: ExitStack, case: Case) -> Ask | None:
    """Nothing if it cannot be installed or does not run. It says why on standard error."""
    script = ROOT / "benchmarks/install-dali"
    installed = subprocess.run([script], stdout=subprocess.PIPE, text=True, check=False)
    if installed.returncode != 0:
        return None
    ask = stack.enter_context(peer_in(installed.stdout.strip(), USER_CODE / "dali_loader.py"))
    try:
        ask(request(case, seconds=0.1))
    except RuntimeError:
        return None
    return ask


def funnel_point(bench: Bench, case: Case, config: Path = CONFIG) -> Json:
    axes = [f"--image-size={case.side}", f"--threads={CORES}", f"--batch-size={BATCH_SIZE}"]
    result = bench.run(str(config), "--data", str(case.folder), *axes)
    if result["dataset"]["skipped"]:
        raise RuntimeError(f"Funnel skipped images of {case.folder}")
    point: Json = result["points"][0]
    return point


def speed_rows(bench: Bench, case: Case, pytorch: Ask, dali: Ask | None) -> list[Row]:
    loaders: Loaders = {
        PLAIN: lambda: pytorch(request(case) | {"draft": False})["rate"],
        FUNNEL: lambda: rate_of(funnel_point(bench, case)),
        DRAFT: lambda: pytorch(request(case) | {"draft": True})["rate"],
    }
    if dali:
        loaders[DALI] = lambda: dali(request(case))["rate"]
    return race(case, loaders)[1]


def race(case: Case, loaders: Loaders) -> tuple[dict[str, float], list[Row]]:
    """Runs them in turn. Gives their median rates, and the rows."""
    runs = [{name: measure() for name, measure in loaders.items()} for _ in range(RUNS)]
    rates = {name: sorted(run[name] for run in runs) for name in loaders}
    median = {name: statistics.median(rates[name]) for name in loaders}
    rows = [
        Row(f"{case}, img/s: {name}", f"{median[name]:.0f} ({low:.0f} to {high:.0f})", "none", None)
        for name, (low, *_, high) in rates.items()
    ]
    best = max((name for name in median if FUNNEL not in name), key=median.__getitem__)
    for title, name, target in (
        (PLAIN, PLAIN, case.times_dataloader),
        (
            f"the best peer{'' if DALI in loaders else ' that ran'}, {best}",
            best,
            case.times_best_peer,
        ),
    ):
        ratio = median[FUNNEL] / median[name]
        rows.append(Row(f"  Funnel ÷ {title}", f"{ratio:.2f}", f">= {target}", ratio >= target))
    return median, rows


def fidelity_row(bench: Bench, case: Case) -> Row:
    """Adds a judge as the model, so that it sees the very batches that a model would."""
    originals = [str(path) for path in sorted(case.folder.rglob("*.jpg"))]
    listing, log = bench.scratch / "numbered.txt", bench.scratch / f"psnr-{case.side}.txt"
    listing.write_text("".join(f"{path} {label}\n" for label, path in enumerate(originals)))
    lines = CONFIG.read_text().splitlines()
    config = json.loads("".join(line for line in lines if not line.lstrip().startswith("//")))
    judge = {
        "stage": "python",
        "name": "model",
        "function": f"{USER_CODE}/fidelity.py:judge",
        "interpreter": python_with_pytorch(bench),
        "arguments": {"originals": originals, "log": str(log)},
    }
    config["pipeline"].append(judge)
    config["sweep"] = {"batch_size": BATCH_SIZE, "threads": CORES, "image_size": case.side}
    # The judge is slow, and must meet every image before the point ends.
    config["measure"] = {"max_seconds": 10, "precision_percent": 0}
    bench.run_config(config | {"dataset": {"path": str(listing)}})
    by_label = dict(line.split() for line in log.read_text().splitlines())
    figures = [float(figure) for figure in by_label.values()]
    return Row(
        f"  PSNR against Pillow, of {len(figures)} of the {len(originals)} images",
        f"mean {statistics.mean(figures):.1f} dB, worst {min(figures):.1f}",
        f">= {FAITHFUL_PSNR} dB, each",
        min(figures) >= FAITHFUL_PSNR and len(figures) == len(originals),
    )


def run_cases(
    bench: Bench,
    cases: list[Case],
    pytorch: Ask,
    rows_for: Callable[[Bench, Case, Ask, Ask | None], list[Row]],
) -> list[Row]:
    with ExitStack() as stack:
        dali = start_dali(stack, cases[0])
        rows = [] if dali else [Row(DALI, "could not be installed or run", "runs", False)]
        for case in cases:
            print(f"  {case}", file=sys.stderr)
            if case.folder.is_dir():
                rows += rows_for(bench, case, pytorch, dali)
            else:
                rows.append(Row(str(case), f"{case.folder} is not a folder", "runs", False))
    return rows


def against_peers(bench: Bench) -> list[Row]:
    cases = [
        Case(bench.photos, 128, 4, 1.35),
        Case(bench.photos.with_name("photos-512"), 224, 3.5, 2.5),
    ]

    def rows_for(bench: Bench, case: Case, pytorch: Ask, dali: Ask | None) -> list[Row]:
        return [*speed_rows(bench, case, pytorch, dali), fidelity_row(bench, case)]

    with on_two_cores(), peer(bench, USER_CODE / "pillow_loader.py") as pytorch:
        return run_cases(bench, cases, pytorch, rows_for)
