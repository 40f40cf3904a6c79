"""Pipelines from the field that mislead people, and what funnel advise says of them."""

import json
import sys
from pathlib import Path

from suite.advising import advise, fix_of, saved
from suite.bench import Bench, Json, Row, output_of
from suite.peer import python_with_pytorch
from suite.python_stage import USER_CODE

DECODE = {"stage": "decode", "backend": "turbojpeg"}
RESIZE = {"stage": "resize"}
COLD = {"stage": "disk_read", "cache": "cold"}


def advice_on(
    bench: Bench, data: Path, pipeline: list[Json], *flags: str, **storage: float
) -> Json:
    """storage holds the settings of slow_storage.cpp."""
    config = {
        "dataset": {"path": str(data)},
        "pipeline": pipeline,
        "sweep": {"batch_size": 8, "image_size": 128},
        "measure": {"max_seconds": 1},
    }
    prefix = ["env", *(f"{name}={value}" for name, value in storage.items())]
    if storage:
        prefix.append(f"LD_PRELOAD={bench.build / 'benchmarks/libslow_storage.so'}")
    return advise(bench, saved(bench, config), *flags, prefix=tuple(prefix))


def slowest(result: Json) -> str:
    return str(result["points"][0]["bottleneck"]["stage"])


def outcome(fix: Json) -> str:
    return f"{fix['id']} {fix['verdict']}, {fix['measured_speedup'] or 0:.1f}×"


def slow_opens(bench: Bench) -> Row:
    pipeline: list[Json] = [COLD, DECODE | {"scaled": True}, RESIZE]
    result = advice_on(bench, bench.photos, pipeline, OPEN_DELAY_US=20_000)
    fixes = [fix_of(result, name) for name in ("more_readers", "pack_shards")]
    return Row(
        "20 ms to open each file (emulated)",
        "; ".join([slowest(result), *map(outcome, fixes)]),
        "disk_read; both help",
        slowest(result) == "disk_read" and all(fix["verdict"] == "helps" for fix in fixes),
    )


def burst_credit(bench: Bench) -> Row:
    storage = {"BURST_MB": 600, "BURST_MBPS": 150, "SUSTAINED_MBPS": 40}
    read = advice_on(bench, bench.photos, [COLD], "--sustained=8", **storage)["sustained_read"]
    first, last = read["first_bytes_per_second"] / 1e6, read["last_bytes_per_second"] / 1e6
    return Row(
        "Storage whose burst credit ends (emulated)",
        f"{first:.0f}, then {last:.0f} MB/s",
        "150, then 40, within 15%",
        abs(first / 150 - 1) <= 0.15 and abs(last / 40 - 1) <= 0.15,
    )


def one_giant(bench: Bench, folder: Path) -> Row:
    times = advice_on(bench, folder, [{"stage": "disk_read"}, DECODE, RESIZE])["item_times"]
    worst = times["costliest"][0]
    return Row(
        "One 50-megapixel file among 5,000 small ones",
        f"{Path(worst['path']).name}: {worst['us'] / 1e3:.0f} ms, "
        f"median {times['median_us'] / 1e3:.1f} ms",
        "named",
        worst["path"].endswith("giant.jpg") and worst["us"] > 10 * times["median_us"],
    )


def large_png(bench: Bench, folder: Path) -> Row:
    stage = slowest(advice_on(bench, folder, [COLD, DECODE, RESIZE], "--batch-size=2"))
    return Row("Large PNG files, read cold", stage, "decode", stage == "decode")


def jitter_first(bench: Bench) -> Row:
    jitter = {"stage": "augment", "crop": False, "jitter": 0.4, "jitter_hue": 0.1}
    result = advice_on(bench, bench.photos, [{"stage": "disk_read"}, DECODE, jitter, RESIZE])
    fix = fix_of(result, "resize_first")
    return Row(
        "Colour jitter before the resize",
        f"{slowest(result)}; {outcome(fix)}",
        "augment; it helps",
        slowest(result) == "augment" and fix["verdict"] == "helps",
    )


def slow_first_touch(bench: Bench) -> Row:
    entry = {
        "stage": "python",
        "function": f"{USER_CODE / 'first_touch.py'}:SlowFirstTouch",
        "interpreter": sys.executable,
        "arguments": {"cache": str(bench.scratch / "touched")},
    }
    config = saved(bench, {"pipeline": [entry]})
    files = [bench.scratch / f"{label}.json" for label in ("first", "second")]
    funnel = str(bench.build / "bin/funnel")
    for file in files:
        output_of([funnel, "run", str(config), "--label", file.stem, "-o", str(file)])
    document = json.loads(output_of([funnel, "compare", "--json", *map(str, files)]))
    match = document["comparisons"][0]["points"][0]
    named = any(warning["id"] == "slow_first_touch" for warning in document["warnings"])
    return Row(
        "10 ms more for each item's first read (emulated), run twice",
        f"{'named' if named else 'not named'}; {match['ratio']:.1f}× is {match['verdict']}",
        "named; unclear",
        named and match["verdict"] == "unclear",
    )


def field_cases(bench: Bench) -> list[Row]:
    odd = bench.scratch / "odd"
    script = USER_CODE / "odd_datasets.py"
    output_of([python_with_pytorch(bench), "-B", str(script), str(bench.photos), str(odd)])
    return [
        slow_opens(bench),
        burst_credit(bench),
        one_giant(bench, odd / "one-giant"),
        large_png(bench, odd / "png"),
        jitter_first(bench),
        slow_first_touch(bench),
    ]
