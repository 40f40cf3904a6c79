"""Is the verdict right, and does the prediction match the pipeline?"""

import json
import math
import os
import random
import statistics
import sys
from pathlib import Path

from PIL import Image

from suite.bench import Bench, Json, Row, prediction_error, rate_of
from suite.pipelines import Pipeline, draw, is_clear, is_close

CORES = len(os.sched_getaffinity(0))


def measure(bench: Bench, pipeline: Pipeline) -> Json:
    point: Json = bench.run_config(pipeline.config())["points"][0]
    tightest = pipeline.limits(CORES)[0]
    print(
        f"  {tightest.kind:5} {tightest.largest_user:5} bound {tightest.rate:6.0f}"
        f"  measured {rate_of(point):6.0f}  predicted {point['predicted']['items_per_second']:6.0f}"
        f"  named {point['bottleneck']['stage']} {' '.join(point['bottleneck']['tied_with'])}",
        file=sys.stderr,
    )
    with (bench.scratch / "pipelines.jsonl").open("a") as log:
        print(json.dumps({"config": pipeline.config(), "point": point}), file=log)
    return point


def error_rows(name: str, points: list[Json]) -> list[Row]:
    errors = [prediction_error(point) for point in points]
    median, worst = statistics.median(errors), max(errors)
    return [
        Row(f"Prediction error, {name}: median", f"{median:.1%}", "<= 3%", median <= 0.03),
        Row(f"Prediction error, {name}: worst", f"{worst:.1%}", "<= 10%", worst <= 0.10),
    ]


def clear_pipelines(bench: Bench) -> list[Row]:
    pipelines = list(draw(bench.seed, CORES, 50, is_clear))
    points = [measure(bench, pipeline) for pipeline in pipelines]
    right = sum(
        point["bottleneck"]["stage"] == pipeline.limits(CORES)[0].largest_user
        and not point["bottleneck"]["tied_with"]
        for pipeline, point in zip(pipelines, points, strict=True)
    )
    verdict = Row("Right verdict, without a tie", f"{right} of 50", "50 of 50", right == 50)
    return [verdict, *error_rows("50 seeded", points)]


def close_pipelines(bench: Bench) -> list[Row]:
    pipelines = draw(bench.seed, CORES, 30, is_close)
    errors = [prediction_error(measure(bench, pipeline)) for pipeline in pipelines]
    median = statistics.median(errors)
    return [
        Row(
            "Prediction error, 30 with close limits: median",
            f"{median:.1%} (worst {max(errors):.1%})",
            "<= 7%",
            median <= 0.07,
        )
    ]


def photo_rows(bench: Bench, folder: Path, name: str) -> list[Row]:
    sweep = ["--image-size", "68,128,224", "--batch-size", "64,256", "--threads", "1,2,4"]
    points = bench.run(str(folder), *sweep)["points"]
    return error_rows(f"{len(points)} on {name}", points)


def real_photos(bench: Bench) -> list[Row]:
    return photo_rows(bench, bench.photos, "photos")


def in_mixed_sizes(bench: Bench) -> Path:
    """2,000 photos. Most are 500 pixels wide, as in ImageNet, and the rest from 80 to 4,000."""
    folder = bench.scratch / "mixed-sizes"
    folder.mkdir()
    photos = sorted(bench.photos.rglob("*.jpg"))
    chance = random.Random(bench.seed)
    for index in range(2000):
        other = min(4000, max(80, round(chance.lognormvariate(math.log(450), 0.75))))
        width = 500 if chance.random() < 0.65 else other
        with Image.open(photos[index % len(photos)]) as photo:
            photo.resize((width, width * 3 // 4)).save(folder / f"{index}.jpg", quality=94)
    return folder


def mixed_photos(bench: Bench) -> list[Row]:
    return photo_rows(bench, in_mixed_sizes(bench), "photos of mixed sizes")


def synthetic_photos(bench: Bench) -> list[Row]:
    ratios = json.loads(bench.tool("synthetic_cost", bench.photos))
    cost, size = ratios["decode_ratio"], ratios["size_ratio"]
    return [
        Row(
            "Synthetic / real photos: decode time",
            f"{cost:.2f} (file size {size:.2f})",
            "0.8 to 1.2",
            abs(cost - 1) <= 0.2 and abs(size - 1) <= 0.2,
        )
    ]
