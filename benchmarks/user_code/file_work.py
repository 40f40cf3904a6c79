"""Does a slice of the work that each line of input names, and answers with its seconds.

Usage: PHOTOS FOLDER. It writes into the folder, as a training script would.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

CROP = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])
PHOTOS, FOLDER = datasets.ImageFolder(sys.argv[1], CROP), Path(sys.argv[2])
FILES = [Path(file) for file, _ in PHOTOS.samples]
WEIGHTS = torch.randn(25_000_000)


def save() -> None:
    torch.save(WEIGHTS, FOLDER / "draft.pt")
    (FOLDER / "draft.pt").rename(FOLDER / "last.pt")


def epoch_of(loader: DataLoader) -> Callable[[], object]:
    return lambda: [None for _ in loader]


WORK: dict[str, Callable[[], object]] = {
    "read": lambda: [len(file.read_bytes()) for file in FILES * 4],
    "decode": lambda: [Image.open(file).convert("RGB").size for file in FILES[:16]],
    "load": epoch_of(
        DataLoader(PHOTOS, 32, sampler=range(128), num_workers=2, persistent_workers=True)
    ),
    "hand over": epoch_of(DataLoader(range(100), num_workers=1, persistent_workers=True)),
    "save": save,
    "start": lambda: subprocess.run([sys.executable, "-c", "import torch"], check=True),
}

if __name__ == "__main__":
    save()
    for line in sys.stdin:
        work = WORK[json.loads(line)["work"]]
        start = time.perf_counter()
        work()
        print(json.dumps({"seconds": time.perf_counter() - start}), flush=True)
