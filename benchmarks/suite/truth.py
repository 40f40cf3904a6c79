"""Is the measured rate what a plain program gets from the same work, run in turn with Funnel?"""

import math
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from suite.accuracy import CORES
from suite.bench import Bench, Json, Row, output_of, rate_of
from suite.pipelines import Pipeline, Stage, random_pipeline
from suite.python_stage import USER_CODE

PIPELINES = 36
PHOTO_THREADS = (1, 2, 8, 32)
SEEDS = 10
IMAGE_SIZE = 128


@dataclass(frozen=True)
class Truth:
    rate: float
    # Half its own 95% interval, as a share.
    margin: float

    @staticmethod
    def of(rates: list[float]) -> "Truth":
        """From parts that each have as many items."""
        times = [1 / rate for rate in rates]
        error = statistics.stdev(times) / math.sqrt(len(times)) / statistics.mean(times)
        return Truth(1 / statistics.mean(times), 2 * error)


@dataclass(frozen=True)
class Outcome:
    point: Json
    truth: Truth
    # What arithmetic allows, where the costs are known.
    bound: float = math.inf

    @property
    def error(self) -> float:
        return rate_of(self.point) / self.truth.rate - 1

    @property
    def margin(self) -> float:
        """On the side of the interval where the truth lies."""
        end = self.point["measured"]["high" if self.error < 0 else "low"]
        return abs(math.log(end / rate_of(self.point))) if end else math.nan

    @property
    def is_covered(self) -> bool:
        return abs(math.log1p(self.error)) <= math.hypot(self.margin, self.truth.margin)

    @property
    def is_impossible(self) -> bool:
        """Whether even the low end of its interval is beyond the bound, or it is 2% beyond."""
        low = self.point["measured"]["low"] or 0
        return low > 1.001 * self.bound or rate_of(self.point) > 1.02 * self.bound

    def logged(self, name: str) -> "Outcome":
        print(
            f"  plain {self.truth.rate:7.1f} ±{self.truth.margin:4.1%}"
            f"  Funnel {rate_of(self.point):7.1f} ±{self.margin:4.1%}  {self.error:+5.1%}"
            f"  {name}{'' if self.is_covered else '  NOT COVERED'}",
            file=sys.stderr,
        )
        return self


def seeded_pipelines(seed: int) -> Iterator[Pipeline]:
    """Two that short slices get wrong, then random ones: every fourth has a slow model."""
    for wait_us, cpu_us, threads in ((6000, 3000, 16), (10_000, 1000, 256)):
        stages = [Stage("s0", 0, wait_us, 0, None), Stage("s1", cpu_us, 0, 0, None)]
        yield Pipeline(stages, threads, 16, None)
    dice = random.Random(seed)
    for index in range(PIPELINES - 2):
        pipeline = replace(random_pipeline(dice, CORES), threads=2 ** (index % 9))
        if index % 4 == 0:
            slower = pipeline.limits(CORES)[0].rate * dice.uniform(0.3, 1.1)
            batch_size = max(1, round(slower * dice.uniform(0.1, 0.4)))
            pipeline = replace(pipeline, gpu_rate=math.ceil(slower), batch_size=batch_size)
        yield pipeline


def in_turn(funnel: Callable[[], Json], plain: Callable[[], list[float]]) -> tuple[Json, Truth]:
    """The plain program runs before and after, so that a steady drift cancels."""
    before = plain()
    point = funnel()["points"][0]
    return point, Truth.of(before + plain())


def simulated(bench: Bench, pipeline: Pipeline) -> Outcome:
    lanes = [
        ":".join(
            [str(lane[0].threads or pipeline.threads)]
            + [f"{stage.cpu_us},{stage.wait_us},{stage.locked_us}" for stage in lane]
        )
        for lane in pipeline.lanes()
    ]
    bound = pipeline.limits(CORES)[0].rate
    # Long against a batch, and against the time for every worker to finish an item.
    longest = max(pipeline.batch_size if pipeline.gpu_rate else 0, pipeline.threads) / bound
    arguments = (max(3, 15 * longest), pipeline.batch_size, pipeline.gpu_rate or 0, *lanes)
    point, truth = in_turn(
        lambda: bench.run_config(pipeline.config()),
        lambda: [float(rate) for rate in bench.tool("plain_pipeline", *arguments).split()],
    )
    return Outcome(point, truth, bound).logged(" ".join(map(str, arguments[1:])))


def photo_config(folder: Path, threads: int, seed: int = 1) -> Json:
    return {
        "dataset": {"path": str(folder)},
        "pipeline": [
            {"stage": "disk_read", "cache": "warm"},
            {"stage": "decode", "backend": "opencv"},
            {"stage": "resize"},
        ],
        "sweep": {"threads": threads, "image_size": IMAGE_SIZE},
        "measure": {"seed": seed},
    }


def plain_loop(bench: Bench, folder: Path, threads: int, seconds: float) -> float:
    return float(bench.tool("plain_loop", folder, IMAGE_SIZE, threads, seconds))


def real_photos(bench: Bench, threads: int) -> Outcome:
    point, truth = in_turn(
        lambda: bench.run_config(photo_config(bench.photos, threads)),
        lambda: [plain_loop(bench, bench.photos, threads, 1) for _ in range(3)],
    )
    return Outcome(point, truth).logged(f"photos, {threads} threads")


def pipelines(bench: Bench) -> list[Row]:
    outcomes = [simulated(bench, pipeline) for pipeline in seeded_pipelines(bench.seed)]
    outcomes += [real_photos(bench, threads) for threads in PHOTO_THREADS]
    errors = [abs(outcome.error) for outcome in outcomes]
    median, worst, count = statistics.median(errors), max(errors), len(outcomes)
    covered = sum(outcome.is_covered for outcome in outcomes)
    impossible = sum(outcome.is_impossible for outcome in outcomes)
    return [
        Row(
            f"Error of the rate, {count} pipelines: median",
            f"{median:.1%}",
            "<= 2%",
            median <= 0.02,
        ),
        Row(f"Error of the rate, {count} pipelines: worst", f"{worst:.1%}", "<= 6%", worst <= 0.06),
        Row("Intervals that cover the plain rate", f"{covered} of {count}", ">= 36", covered >= 36),
        Row("Impossible rates", str(impossible), "0", impossible == 0),
    ]


def over_seeds(name: str, funnel: Callable[[int], Json], plain: Callable[[], float]) -> list[Row]:
    """Each seed is judged by the plain runs on either side of it."""
    plain_rates, points = [plain()], []
    for seed in range(1, SEEDS + 1):
        points.append(funnel(seed)["points"][0])
        plain_rates.append(plain())
    overall = Truth.of(plain_rates)
    margin = overall.margin * math.sqrt(len(plain_rates) / 2)
    outcomes = [
        Outcome(point, Truth(statistics.harmonic_mean(plain_rates[index : index + 2]), margin))
        for index, point in enumerate(points)
    ]
    covered = sum(outcome.logged(name).is_covered for outcome in outcomes)
    error = statistics.mean(map(rate_of, points)) / overall.rate - 1
    return [
        Row(f"{name}: mean of {SEEDS} seeds", f"{error:+.1%}", "within 8%", abs(error) <= 0.08),
        Row(f"{name}: intervals that cover", f"{covered} of {SEEDS}", ">= 8", covered >= 8),
    ]


def rare_python_items(bench: Bench) -> list[Row]:
    workers, code = 8, USER_CODE / "rare_items.py"
    entry = {"stage": "python", "function": f"{code}:RareItems", "interpreter": sys.executable}
    config = {"pipeline": [entry], "sweep": {"threads": workers}}
    return over_seeds(
        "Rare slow items in Python",
        lambda seed: bench.run_config(config | {"measure": {"seed": seed}}),
        lambda: float(output_of([sys.executable, str(code), str(workers), "6"])),
    )


def with_large_photos(bench: Bench) -> Path:
    """500 photos, of which 10 have 24 megapixels."""
    folder = bench.scratch / "some-large"
    folder.mkdir()
    photos = sorted(bench.photos.rglob("*.jpg"))
    for index in range(500):
        source, target = photos[index % len(photos)], folder / f"{index}.jpg"
        if index % 50 == 0:
            with Image.open(source) as photo:
                photo.resize((6000, 4000)).save(target, quality=90)
        else:
            target.write_bytes(source.read_bytes())
    return folder


def rare_large_photos(bench: Bench) -> list[Row]:
    threads, folder = 8, with_large_photos(bench)
    return over_seeds(
        "Rare large photos",
        lambda seed: bench.run_config(photo_config(folder, threads, seed)),
        lambda: plain_loop(bench, folder, threads, 8),
    )


def truth(bench: Bench) -> list[Row]:
    return pipelines(bench) + rare_python_items(bench) + rare_large_photos(bench)
