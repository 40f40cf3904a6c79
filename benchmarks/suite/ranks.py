"""Four unbound ranks of one thread each, against a plain run of the same pipeline."""

import json
import os
from statistics import median

from suite.bench import Bench, Json, Row, output_of, rate_of

RANKS = 4
PAIRS = 3
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(RANKS)),
    *("--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"),
]


def in_turn(
    bench: Bench, pipeline: list[Json], *prefix: str, **keys: Json
) -> tuple[float, list[Json]]:
    """The median ratio of the ranks' total to a plain run's rate, and the ranks' points."""
    config = bench.scratch / "config.json"
    sweep = {"threads": 1, "batch_size": 8, "image_size": 64}
    config.write_text(json.dumps({"pipeline": pipeline, "sweep": sweep} | keys))
    two_cpus = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    ratios, points = [], []
    for _ in range(PAIRS):
        output_of([*two_cpus, *prefix, *bench.command(str(config))])
        alone = rate_of(bench.last_result()["points"][0])
        output_of([*two_cpus, *MPIRUN, *prefix, *bench.command(str(config))])
        points.append(bench.last_result()["points"][0])
        ratios.append(rate_of(points[-1]) / alone)
    return median(ratios), points


def judged(name: str, ratio: float, points: list[Json], wanted: tuple[int, float, str]) -> Row:
    times, tolerance, cause = wanted
    efficiencies = [point["scaling"]["efficiency"] for point in points]
    causes = [efficiency["cause"] or "nothing" for efficiency in efficiencies]
    share = median(efficiency["ratio"] for efficiency in efficiencies)
    stragglers = sum(bool(point["scaling"]["stragglers"]) for point in points)
    return Row(
        name,
        f"{ratio:.2f}×, efficiency {share:.0%}; {causes.count(cause)} of {PAIRS} blame {cause}, "
        f"{stragglers} name a straggler",
        f"{times}× within {tolerance:.0%}; {cause} is blamed",
        abs(ratio / times - 1) <= tolerance and set(causes) == {cause},
    )


def cost_of_waiting(points: list[Json]) -> Row:
    """On a quiet machine, the only other load is the ranks' supervisors and mpirun."""
    cores = median(point["load"]["other_cores"] for point in points) / RANKS
    return Row("CPU time of a rank's supervisor", f"{cores:.1%} of a core", "<= 5%", cores <= 0.05)


def scaling(bench: Bench) -> list[Row]:
    device = bench.scratch / "device"
    device.touch()
    storage = (
        "env",
        f"LD_PRELOAD={bench.build / 'benchmarks/libslow_storage.so'}",
        f"SHARED_DEVICE={device}",
        "OPEN_DELAY_US=20000",
    )
    cold: list[Json] = [{"stage": "disk_read", "cache": "cold"}]
    ratio, waiting = in_turn(bench, [{"stage": "simulate", "wait_us": 5000}])
    return [
        judged("Four wait-bound ranks", ratio, waiting, (4, 0.05, "nothing")),
        cost_of_waiting(waiting),
        judged(
            "Four CPU-bound ranks on two cores",
            *in_turn(bench, [{"stage": "simulate", "cpu_us": 2000}]),
            (2, 0.1, "cores"),
        ),
        judged(
            "Four ranks on one slow device (emulated)",
            *in_turn(
                bench,
                cold,
                *storage,
                dataset={"path": str(bench.photos)},
                measure={"max_seconds": 6},
            ),
            (1, 0.1, "storage"),
        ),
    ]
