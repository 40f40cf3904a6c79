"""DataLoaders that do the work of configs/fast-training-loader.json, with three decoders.

Usage: training_loaders.py FOLDER_OF_FUNNEL_TRANSFORM. Each line of input is a JSON request, and
gets one in answer.
"""

import importlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import torch
from fidelity import decibels
from PIL import Image
from pillow_loader import load
from torch_loaders import MEAN, STD, loader_rate
from torchvision import datasets, io, transforms
from torchvision.transforms import v2

CROPS_OF_EACH = 4


def funnels_transform(side: int, **keys: Any) -> Any:
    return importlib.import_module("funnel_transform").DecodeRandomCrop(side, flip=0.5, **keys)


def geometry(module: Any, side: int) -> list[Any]:
    return [module.RandomResizedCrop(side), module.RandomHorizontalFlip()]


def dataset_for(decoder: str, folder: str, side: int) -> Any:
    if decoder == "funnel":
        return datasets.ImageFolder(folder, loader=funnels_transform(side, mean=MEAN, std=STD))
    if decoder == "pillow":
        last = [transforms.ToTensor(), transforms.Normalize(MEAN, STD, inplace=True)]
        steps = transforms.Compose(geometry(transforms, side) + last)
        return datasets.ImageFolder(folder, steps, loader=lambda path: load(path, None))
    last = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
    return datasets.ImageFolder(
        folder,
        v2.Compose(geometry(v2, side) + last),
        loader=lambda path: io.decode_jpeg(io.read_file(path), mode=io.ImageReadMode.RGB),
    )


def rate(decoder: str, folder: str, side: int, **timing: Any) -> dict[str, Any]:
    return {"rate": loader_rate(dataset_for(decoder, folder, side), **timing)}


def fidelity(folder: str, side: int) -> dict[str, Any]:
    """Under one seed, both take the same crop."""
    ours, theirs = funnels_transform(side), transforms.Compose(geometry(transforms, side))
    figures = []
    for seed, path in enumerate(sorted(Path(folder).rglob("*.jpg")) * CROPS_OF_EACH):
        torch.manual_seed(seed)
        pixels = ours(path)
        torch.manual_seed(seed)
        figures.append(decibels(pixels, numpy.asarray(theirs(load(str(path), None)), float)))
    return {"psnr": figures}


def dense_copy(folder: str, copy: str, progressive: bool = False) -> dict[str, Any]:
    """ImageNet's usual photo has this size, and about as many bytes."""
    Path(copy, "all").mkdir(parents=True)
    for number, path in enumerate(sorted(Path(folder).rglob("*.jpg"))):
        image = Image.open(path).resize((500, 375), Image.Resampling.LANCZOS)
        image.save(Path(copy, "all", f"{number}.jpg"), quality=96, progressive=progressive)
    return {}


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    torch.set_num_threads(1)
    tasks: dict[str, Callable[..., Any]] = {"rate": rate, "fidelity": fidelity, "copy": dense_copy}
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(tasks[request.pop("task")](**request)), flush=True)
