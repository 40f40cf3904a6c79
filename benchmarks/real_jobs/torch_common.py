"""What the jobs on PyTorch share: a folder of classes, and a tiny model."""

import argparse
import importlib
from pathlib import Path
from typing import Any

import common
from torch import nn
from torchvision import datasets, transforms

CLASSES = 4


def image_folder(options: argparse.Namespace, count: int) -> Path:
    """Links to the photos, as CLASS/NUMBER.jpg."""
    folder: Path = options.scratch / f"classes-{count}"
    for index, photo in enumerate(common.list_photos(options.photos, count)[:count]):
        link = folder / str(index % CLASSES) / f"{index:05}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(photo.resolve())
    return folder


def load_and_crop(options: argparse.Namespace, side: int) -> tuple[Any, list[Any]]:
    """What reads a photo, and the transforms that a random crop of it then needs."""
    if options.native_decode:
        return importlib.import_module("funnel_transform").DecodeRandomCrop(side).image, []
    return datasets.folder.default_loader, [transforms.RandomResizedCrop(side)]


def tiny_model(width: int = 8) -> Any:
    return nn.Sequential(
        nn.Conv2d(3, width, 4, stride=4),
        nn.ReLU(),
        nn.Conv2d(width, 2 * width, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(2 * width, CLASSES),
    )


def weights_of(model: Any) -> list[Any]:
    return [weights.detach().numpy() for weights in model.parameters()]


def train(model: Any, optimizer: Any, batches: Any, clock: common.Clock) -> None:
    while not clock.is_done:
        for images, labels in clock.timed(batches):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            if clock.step(len(labels)):
                break
