"""What protecting a script's files costs it, and whether a real trainer's checkpoint survives."""

import statistics
from pathlib import Path

from suite.bench import Bench, Row, output_of
from suite.job_advice import advice_on
from suite.peer import ROOT, peer_in, python_with_pytorch
from suite.probing import job_python

USER_CODE = ROOT / "benchmarks/user_code"
# The work in file_work.py, and the most that it may be slowed.
TARGETS = {
    "read": ("Reading cached photos, and nothing else", 0.02),
    "decode": ("Reading and decoding them", 0.02),
    "load": ("A DataLoader of them, on two workers", 0.02),
    "save": ("Saving a checkpoint of 100 MB", 0.1),
    "hand over": ("A DataLoader whose batches are one number", None),
    "start": ("Starting a Python that imports PyTorch", None),
}


def cost(bench: Bench) -> list[Row]:
    """Two processes take short turns, so that the machine's drift cancels."""
    job = [USER_CODE / "file_work.py", bench.photos.parent / "photos-512", bench.scratch]
    python = python_with_pytorch(bench)
    watch = [bench.build / "bin/funnel", "watch", "--no-probe", "--threads=1"]
    ratios: dict[str, list[float]] = {work: [] for work in TARGETS}
    # Two processes differ by a percent or so, whatever they run under.
    for _ in range(bench.pairs):
        with (
            peer_in(python, *job, under=[*watch, "--in-place", "--"]) as plain,
            peer_in(python, *job, under=[*watch, "--"]) as protected,
        ):
            for work, found in ratios.items():
                for turn in range(5 if work == "start" else 21):
                    order = [plain, protected] if turn % 2 else [protected, plain]
                    took = {ask: ask({"work": work})["seconds"] for ask in order}
                    found += [took[protected] / took[plain] - 1] if turn else []
    rows = []
    for work, (name, most) in TARGETS.items():
        low, slowdown, high = statistics.quantiles(ratios[work])
        measured = f"{slowdown:+.1%} (quartiles {low:+.1%}, {high:+.1%})"
        target = f"at most {most:.0%}" if most else ""
        rows.append(Row(name, measured, target, slowdown <= most if most else None))
    return rows


def files_in(folder: Path) -> dict[Path, tuple[int, bytes]]:
    return {
        path: (path.stat().st_ctime_ns, path.read_bytes() if path.is_file() else b"")
        for path in [folder, *folder.rglob("*")]
    }


def trainer(bench: Bench) -> list[Row]:
    folder = bench.scratch / "trainer"
    photos = bench.photos.parent / "photos-512"
    job = [*job_python(bench), *map(str, [USER_CODE / "saving_trainer.py", photos, folder])]
    output_of([*job, "7"])
    before = files_in(folder)
    advice = advice_on(bench, ["--", *job, "100000"])
    result, seconds = advice.result, advice.seconds
    is_intact = folder / "checkpoint-7" in before and files_in(folder) == before
    stage = result["points"][0]["bottleneck"]["stage"]
    tried = [fix["id"] for fix in result["advice"] if fix["measured_speedup"]]
    answer = f"{stage} is slowest; tried {', '.join(tried)}; {seconds:.0f} s"
    return [
        Row("advise on a Trainer that rotates checkpoints", answer, "an answer", bool(tried)),
        Row("Its folder afterwards", "the same" if is_intact else "changed", "the same", is_intact),
    ]
