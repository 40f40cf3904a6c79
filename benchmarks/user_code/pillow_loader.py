"""Times a PyTorch DataLoader that does the work of configs/fast-loader.json with Pillow.

Each line of input is a JSON request, and gets one in answer.
"""

import json
import sys
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch_loaders import MEAN, STD, loader_rate
from torchvision import datasets, transforms


def load(path: str, draft_side: int | None) -> Any:
    image = Image.open(path)
    if draft_side:
        image.draft("RGB", (draft_side, draft_side))
    # convert() would copy an image that is RGB already.
    return image if image.mode == "RGB" else image.convert("RGB")


def rate(folder: str, side: int, draft: bool, **timing: Any) -> float:
    steps = [
        transforms.Resize((side, side)),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD, inplace=True),
    ]
    loader = partial(load, draft_side=side if draft else None)
    return loader_rate(
        datasets.ImageFolder(folder, transforms.Compose(steps), loader=loader), **timing
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for line in sys.stdin:
        print(json.dumps({"rate": rate(**json.loads(line))}), flush=True)
