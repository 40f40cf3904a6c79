"""Slow jobs on other libraries, each with one costly function. Usage: JOB FOLDER"""

import io
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader

SECONDS = 6
RANDOM = np.random.default_rng(0)


class Items:
    def __init__(self, load: Callable[[int], Any], count: int = 100_000) -> None:
        self.load, self.count = load, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Any:
        return self.load(index)


def train(dataset: Any) -> None:
    loader = DataLoader(dataset, 8, num_workers=2)
    end = time.perf_counter() + SECONDS
    for _ in loader:
        time.sleep(0.003)
        if time.perf_counter() > end:
            break


def photo() -> bytes:
    file = io.BytesIO()
    coarse = Image.fromarray(RANDOM.integers(0, 256, (60, 80, 3), dtype=np.uint8))
    coarse.resize((1280, 960)).save(file, "JPEG")
    return file.getvalue()


def decode_photo(content: bytes) -> Any:
    return np.array(Image.open(io.BytesIO(content)).resize((32, 32)), np.float32)


def audio(folder: Path) -> None:
    import soundfile

    soundfile.write(folder / "talk.flac", RANDOM.normal(0, 0.1, 16_000 * 60), 16_000)

    def read_whole_recording() -> Any:
        return soundfile.read(folder / "talk.flac", dtype="float32")[0]

    train(Items(lambda index: np.abs(np.fft.rfft(read_whole_recording()[index:][:16_000]))))


def hdf5(folder: Path) -> None:
    import h5py

    with h5py.File(folder / "rows.h5", "w") as file:
        rows = RANDOM.integers(0, 9, (2048, 1024), dtype=np.int16)
        file.create_dataset("rows", data=rows, chunks=(1024, 1024), compression="gzip")

    def read_row(index: int) -> Any:
        with h5py.File(folder / "rows.h5") as file:
            return file["rows"][index % 2048]

    train(Items(read_row))


def shards(folder: Path) -> None:
    import webdataset

    content = photo()
    urls = [str(folder / f"{shard}.tar") for shard in range(2)]
    for url in urls:
        with webdataset.TarWriter(url) as writer:
            for index in range(50):
                writer.write({"__key__": str(index), "jpg": content})
    samples = webdataset.WebDataset(urls, shardshuffle=False).repeat()
    train(samples.map(lambda sample: decode_photo(sample["jpg"])))


def augmentation(_: Path) -> None:
    import albumentations

    image = RANDOM.integers(0, 256, (512, 512, 3), dtype=np.uint8)
    elastic = albumentations.ElasticTransform(p=1)

    def distort(_: int) -> Any:
        return elastic(image=image)["image"][:32, :32].copy()

    train(Items(distort))


def predictions(_: Path) -> None:
    from fastai.basics import DataLoaders, Learner, TfmdDL

    content = photo()
    items = Items(lambda _: (torch.from_numpy(decode_photo(content)).flatten(), 0), 600)
    loader = TfmdDL(items, bs=8, num_workers=2)
    model = torch.nn.Linear(3 * 32 * 32, 2)
    Learner(DataLoaders(loader, loader), model, torch.nn.CrossEntropyLoss()).get_preds()


def trainer(folder: Path) -> None:
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Linear):  # type: ignore[misc]
        def forward(self, pixels: Any) -> Any:
            return {"loss": super().forward(pixels).mean()}

    content = photo()
    items = Items(lambda _: {"pixels": torch.from_numpy(decode_photo(content)).flatten()})
    settings = TrainingArguments(
        folder, max_steps=20, gradient_accumulation_steps=4, dataloader_num_workers=2, use_cpu=True
    )
    Trainer(Model(3 * 32 * 32, 2), settings, train_dataset=items).train()


def steady(_: Path) -> None:
    """Prints the seconds for a fixed amount of work that fills the cores."""
    content = photo()

    def load(_: int) -> Any:
        # A set CPU time, so that jumps in the machine's speed do not drown a few percent.
        end = time.thread_time() + 0.025
        pixels = decode_photo(content)
        while time.thread_time() < end:
            sum(step * step for step in range(1000))
        return pixels

    items = Items(load, 320)
    start = time.perf_counter()
    for _batch in DataLoader(items, 8, num_workers=torch.get_num_threads()):
        pass
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
