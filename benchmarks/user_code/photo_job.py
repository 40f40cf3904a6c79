"""The usual ImageNet loader. Usage: FOLDER [native_decode=true], as for tunable_job.py."""

import importlib
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from torch.utils.data import DataLoader
from torchvision import transforms
from tunable_job import EDITS, train


class Photos:
    def __init__(self, folder: str) -> None:
        self.files = sorted(Path(folder).rglob("*.jpg"))
        steps = [
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
        if "native_decode" in EDITS:
            self.load = importlib.import_module("funnel_transform").DecodeRandomCrop(224).image
        else:
            self.load = lambda path: Image.open(path).convert("RGB")
            steps.insert(0, transforms.RandomResizedCrop(224))
        self.transform = transforms.Compose(steps)

    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> Any:
        return self.transform(self.load(self.files[index % len(self.files)]))


if __name__ == "__main__":
    train(DataLoader(Photos(sys.argv[1]), 32, num_workers=2), 0.002)
