"""Compares Funnel's transforms with torchvision's, by pixels and by a pretrained model's answers.

Usage: top_classes.py FOLDER_OF_FUNNEL_TRANSFORM. Each line of input is a JSON request, and gets one
in answer. The model comes from the Hugging Face Hub.
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy
import timm
import torch
from fidelity import MEAN, STD, decibels
from PIL import Image
from torchvision import transforms

MODEL = "resnet18.a1_in1k"


def top_class(model: Any, pixels: Any) -> int:
    tensor = transforms.Normalize(MEAN, STD)(transforms.ToTensor()(pixels))
    with torch.inference_mode():
        return int(model(tensor[None]).argmax())


def compare(model: Any, folder: str, transform: str, side: int) -> dict[str, Any]:
    if transform == "DecodeRandomCrop":
        sides, theirs = [side], transforms.RandomResizedCrop(side)
    else:
        sides = [side * 8 // 7, side]
        theirs = transforms.Compose([transforms.Resize(sides[0]), transforms.CenterCrop(side)])
    make = getattr(importlib.import_module("funnel_transform"), transform)
    ours = {"default": make(*sides), "scaled": make(*sides, scaled=True)}
    answers: dict[str, Any] = {name: {"psnr": [], "same_class": 0} for name in ours}
    for seed, path in enumerate(sorted(Path(folder).rglob("*.jpg"))):
        torch.manual_seed(seed)
        expected = numpy.array(theirs(Image.open(path).convert("RGB")))
        expected_class = top_class(model, expected)
        for name, load in ours.items():
            torch.manual_seed(seed)
            pixels = load(path)
            answers[name]["psnr"].append(decibels(pixels, expected.astype(float)))
            answers[name]["same_class"] += top_class(model, pixels) == expected_class
    return answers


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    torch.set_num_threads(1)
    pretrained = timm.create_model(MODEL, pretrained=True).eval()
    for line in sys.stdin:
        print(json.dumps(compare(pretrained, **json.loads(line))), flush=True)
