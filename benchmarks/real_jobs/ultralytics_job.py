"""Ultralytics trains a tiny YOLO from scratch, on large photos with made-up boxes."""

import contextlib
import copy
import json
import os
import time
from typing import Any

import common

CAUSE = "loader"
FUNCTIONS = ["imread", "load_image"]
BATCH_SIZE = 16
IMAGES = 1024
MODEL = {
    "nc": 2,
    "backbone": [[-1, 1, "Conv", [8, 3, 2]]] * 2 + [[-1, 1, "Conv", [16, 3, 2]]] * 2,
    "head": [[[2, 3], 1, "Detect", ["nc"]]],
}

options = common.arguments(__doc__)
scratch = options.scratch.resolve()
# Offline, it sends no telemetry and looks for no update. With this file, it fetches no font.
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(scratch))
(scratch / "Ultralytics").mkdir(exist_ok=True)
(scratch / "Ultralytics/Arial.ttf").touch()

import ultralytics  # noqa: E402
from torch_common import weights_of  # noqa: E402


class Finished(Exception):
    pass


def write_dataset() -> None:
    for folder in ("images", "labels"):
        (scratch / folder).mkdir(exist_ok=True)
    for index, photo in enumerate(common.list_photos(options.photos, IMAGES)[:IMAGES]):
        # Copies, since it rewrites a JPEG that it takes for damaged.
        (scratch / f"images/{index}.jpg").write_bytes(photo.read_bytes())
        (scratch / f"labels/{index}.txt").write_text(f"{index % 2} 0.5 0.5 0.6 0.7\n")
    data = {"path": str(scratch), "train": "images", "val": "images", "names": ["even", "odd"]}
    (scratch / "data.yaml").write_text(json.dumps(data))
    (scratch / "tiny.yaml").write_text(json.dumps(MODEL))


def before_training(trainer: Any) -> None:
    global asked
    if options.cached:
        dataset = trainer.train_loader.dataset
        sample = dataset[0]
        type(dataset).__getitem__ = lambda *_: copy.deepcopy(sample)
    asked = time.perf_counter()


def before_batch(trainer: Any) -> None:
    clock.add_wait(time.perf_counter() - asked)


def after_batch(trainer: Any) -> None:
    global asked
    if clock.step(BATCH_SIZE):
        # Stopping it in the usual way would validate and export.
        raise Finished
    asked = time.perf_counter()


write_dataset()
clock = common.Clock(options)
asked = 0.0
ultralytics.settings.update(sync=False)
model = ultralytics.YOLO(scratch / "tiny.yaml", task="detect")
model.add_callback("on_train_epoch_start", before_training)
model.add_callback("on_train_batch_start", before_batch)
model.add_callback("on_train_batch_end", after_batch)
with contextlib.suppress(Finished):
    model.train(
        data=scratch / "data.yaml",
        project=scratch / "runs",
        exist_ok=True,
        epochs=1000,
        imgsz=96,
        batch=BATCH_SIZE,
        device="cpu",
        amp=False,
        cache="ram" if options.cache else False,
        pretrained=False,
        val=False,
        save=False,
        plots=False,
    )
clock.report(CAUSE, FUNCTIONS, weights_of(model.trainer.model))
