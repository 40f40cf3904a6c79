"""Ordinary loaders, with a step that costs nothing. Nothing here knows of Funnel.

Each line of input is a JSON request, and gets one in answer.
"""

import contextlib
import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

WORKERS, BATCH = 2, 64
# The workers start, and fill their queues.
WARM_UP_BATCHES = 8
# Fewer might all have been waiting in those queues.
LEAST_BATCHES = 10
NORMALIZE = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.times = seconds, list[float]()

    def is_up(self) -> bool:
        """Call it once for each batch. It ends after a batch from each worker."""
        self.times.append(time.perf_counter())
        timed = self.times[WARM_UP_BATCHES - 1 :]
        is_enough = len(timed) > LEAST_BATCHES and len(timed) % WORKERS == 1
        return is_enough and timed[-1] - timed[0] > self.seconds

    def rate(self) -> float:
        timed = self.times[WARM_UP_BATCHES - 1 :]
        return BATCH * (len(timed) - 1) / (timed[-1] - timed[0])


def files_in(folder: str) -> list[Path]:
    """Repeated, so that no epoch ends."""
    return list(itertools.islice(itertools.cycle(sorted(Path(folder).rglob("*.jpg"))), 20_000))


def drain(loader: Any, clock: Clock) -> None:
    for _ in loader:
        if clock.is_up():
            return


def image_folder(folder: str, clock: Clock, *steps: Any) -> None:
    photos = datasets.ImageFolder(
        folder, transforms.Compose([*steps, transforms.ToTensor(), NORMALIZE])
    )
    sampler = torch.utils.data.RandomSampler(photos, num_samples=10**6)
    drain(DataLoader(photos, BATCH, sampler=sampler, num_workers=WORKERS), clock)


def training(folder: str, clock: Clock) -> None:
    steps = transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()
    image_folder(folder, clock, *steps)


def validation(folder: str, clock: Clock) -> None:
    image_folder(folder, clock, transforms.Resize(256), transforms.CenterCrop(224))


def timm_training(folder: str, clock: Clock) -> None:
    import timm.data

    photos = timm.data.create_dataset("", folder)
    photos.reader.samples *= 20_000 // len(photos)
    loader = timm.data.create_loader(
        photos,
        (3, 224, 224),
        BATCH,
        is_training=True,
        use_prefetcher=False,
        num_workers=WORKERS,
        persistent_workers=False,
    )
    drain(loader, clock)


def fastai_predictions(folder: str, clock: Clock) -> None:
    import fastai.vision.all as fastai

    class Stop(fastai.Callback):  # type: ignore[misc]
        def after_batch(self) -> None:
            if clock.is_up():
                raise fastai.CancelValidException

    files = files_in(folder)
    loaders = fastai.ImageDataLoaders.from_lists(
        folder, files[:80], [0, 1] * 40, item_tfms=fastai.Resize(128), bs=BATCH, num_workers=WORKERS
    )
    learner = fastai.Learner(loaders, Corner(), loss_func=fastai.CrossEntropyLossFlat())
    with learner.no_bar():
        learner.get_preds(
            dl=loaders.test_dl(files, num_workers=WORKERS), cbs=[Stop()], reorder=False
        )


class Corner(torch.nn.Module):  # type: ignore[misc]
    """A model that looks at one pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.head = torch.nn.Linear(3, 2)

    def forward(self, pixel_values: Any, labels: Any = None) -> Any:
        scores = self.head(pixel_values[:, :, 0, 0])
        return scores if labels is None else (torch.nn.functional.cross_entropy(scores, labels),)


def vit_trainer(folder: str, clock: Clock) -> None:
    import datasets as hub_datasets
    import transformers

    class Stop(transformers.TrainerCallback):  # type: ignore[misc]
        def on_step_end(self, arguments: Any, state: Any, control: Any, **_: Any) -> None:
            control.should_training_stop = clock.is_up()

    processor, files = transformers.ViTImageProcessor(), list(map(str, files_in(folder)))

    def prepare(rows: Any) -> Any:
        images = [image.convert("RGB") for image in rows["image"]]
        return {**processor(images, return_tensors="pt"), "labels": rows["label"]}

    table = hub_datasets.Dataset.from_dict({"image": files, "label": [0] * len(files)})
    photos = table.cast_column("image", hub_datasets.Image()).with_transform(prepare)
    with tempfile.TemporaryDirectory() as output:
        arguments = transformers.TrainingArguments(
            output,
            per_device_train_batch_size=BATCH,
            dataloader_num_workers=WORKERS,
            dataloader_pin_memory=False,
            remove_unused_columns=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=True,
        )
        transformers.Trainer(Corner(), arguments, train_dataset=photos, callbacks=[Stop()]).train()


class SmallArrays:
    """As CIFAR-10 is: no file, and so little work that any overhead shows."""

    def __init__(self) -> None:
        self.pixels = numpy.random.default_rng(0).integers(0, 256, (32, 32, 3), "uint8")
        steps = transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()
        self.transform = transforms.Compose([*steps, transforms.ToTensor(), NORMALIZE])

    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> Any:
        return self.transform(Image.fromarray(self.pixels)), 0


def small_arrays(folder: str, clock: Clock) -> None:
    drain(DataLoader(SmallArrays(), BATCH, num_workers=WORKERS), clock)


JOBS: list[Callable[[str, Clock], None]] = [
    training,
    validation,
    timm_training,
    fastai_predictions,
    vit_trainer,
    small_arrays,
]


def answer(request: dict[str, Any]) -> dict[str, float]:
    clock = Clock(request["seconds"])
    with contextlib.redirect_stdout(sys.stderr):
        {job.__name__: job for job in JOBS}[request["job"]](request["folder"], clock)
    return {"rate": clock.rate()}


if __name__ == "__main__":
    # Or the loop's idle threads spin on the workers' two cores.
    torch.set_num_threads(1)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
