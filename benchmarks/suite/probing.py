"""funnel watch inside training scripts: whether it names the cause, and what it costs them."""

import json
import os
import statistics
import time
from pathlib import Path

from suite.bench import Bench, Json, Row, output_of
from suite.peer import ROOT

OWN_JOBS = ROOT / "benchmarks/user_code/library_jobs.py"
# The function that the answer must name first, and the one finding about the script.
OVER_A_DATALOADER: dict[str, tuple[str | None, str | None]] = {
    "parquet_columns": ("query_action_window", None),
    "tokenize_in_collate": ("tokenize_and_pad", None),
    "mosaic": ("load_image", None),
    "big_ipc": ("collate_and_restack", "large_batches"),
    "one_shard": ("preprocess_example", "idle_workers"),
    "worker_startup": ("train_step", "workers_restart"),
    "checkpoint_each_epoch": ("save_checkpoint", "write_stalls"),
    "copy_on_write": ("train_step", "worker_memory_grows"),
    "lightning_job": ("load_photo", None),
    "model_bound": ("train_step", None),
}
REPORTED = OVER_A_DATALOADER | {
    "gc_each_step": ("train", "garbage_collection"),
    "slow_sampler": ("choose", "slow_sampler"),
    "writer_thread": ("consume", "slow_thread"),
    "tf_generator": ("__getitem__", "slow_thread"),
    "json_server": ("jsonable_encoder", "blocked_event_loop"),
    "one_rank": ("after_step", "slow_rank"),
    "epoch_gap": (None, "epoch_gap"),
    "anomaly_mode": (None, "debug_mode"),
    "jax_shapes": (None, "recompiling"),
    "growing_cat": ("update", "slowing_down"),
    "resampler": ("coefficients", None),
}
OWN = {
    "audio": "read_whole_recording",
    "hdf5": "read_row",
    "shards": "decode_photo",
    "augmentation": "distort",
    "predictions": "decode_photo",
    "trainer": "decode_photo",
}
FINDINGS = {finding for _, finding in REPORTED.values()}
# Their fixes leave nothing to find.
CURED = [name for name, (_, finding) in REPORTED.items() if finding]


def job_python(bench: Bench) -> list[str]:
    python = bench.pytorch or output_of([str(ROOT / "benchmarks/install-libraries")]).strip()
    # Libraries must not go to the network for updates or telemetry.
    offline = ["HF_HUB_OFFLINE=1", "NO_ALBUMENTATIONS_UPDATE=1"]
    return ["env", f"JOB_DATA={bench.scratch}", *offline, str(python), "-B"]


def reported_jobs() -> Path:
    return Path(os.environ.get("FUNNEL_TEST_JOBS", ROOT.parent / "shared/jobs"))


def watching(bench: Bench) -> list[str]:
    return [str(bench.build / "bin/funnel"), "watch", "-o", str(bench.scratch / "watch.json"), "--"]


def answer(
    bench: Bench, name: str, job: list[str], function: str | None, finding: str | None
) -> Row:
    output_of(watching(bench) + job)
    seen: Json = json.loads((bench.scratch / "watch.json").read_text())
    found = [one for one in seen["findings"] if one["id"] in FINDINGS]
    # Findings are printed before the functions.
    in_finding = found and f" {function} (" in " " + found[0]["message"]
    first = [function if in_finding else one["name"] for one in seen["functions"][:1] if function]
    named = first + [one["id"] for one in found]
    right = [word for word in (function, finding) if word]
    texts = (", ".join(map(str, words)) or "no finding" for words in (named, right))
    return Row(f"Watching {name}", next(texts), next(texts), named == right)


def answers(bench: Bench) -> list[Row]:
    python = job_python(bench)
    rows = [
        answer(bench, name, [*python, str(OWN_JOBS), name, str(bench.scratch)], function, None)
        for name, function in OWN.items()
        if bench.only in name
    ]
    folder = reported_jobs()
    if not folder.is_dir():
        return [*rows, Row("Watching reported jobs", "FUNNEL_TEST_JOBS is no folder", "", False)]
    for name, right in REPORTED.items():
        job = [*python, str(folder / f"{name}.py")]
        if bench.only in name:
            rows.append(answer(bench, name, job, *right))
        if bench.only in name and name in CURED:
            rows.append(answer(bench, f"{name} with its fix", [*job, "--fixed"], None, None))
    return rows


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


def cost(bench: Bench) -> list[Row]:
    python = job_python(bench)
    job = [*python, str(OWN_JOBS), "steady", str(bench.scratch)]
    ratios = []
    for pair in range(2 * bench.pairs):
        order = [True, False] if pair % 2 else [False, True]
        took = {on: float(output_of(watching(bench) + job if on else job)) for on in order}
        ratios.append(took[True] / took[False] - 1)
    empty = [*python, "-c", "pass"]
    start = statistics.median(
        seconds_of(watching(bench) + empty) - seconds_of(empty) for _ in range(9)
    )
    low, slowdown, high = statistics.quantiles(ratios)
    return [
        Row(
            "Watching slows a job that fills the cores by",
            f"{slowdown:.1%} (quartiles {low:.1%}, {high:.1%})",
            "at most 3%",
            slowdown <= 0.03,
        ),
        Row("It adds to a Python's start and end", f"{start:.2f} s", "under 0.5 s", start < 0.5),
    ]
