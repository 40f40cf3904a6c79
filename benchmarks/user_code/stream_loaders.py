"""Loaders that are no list of images. Run as NAME ROOT, it prints a plain loop's rate."""

import io
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch.utils.data import DataLoader

BATCH_SIZE, WORKERS, SECONDS = 16, 2, 5
WORDS = [f"w{index}" for index in range(3000)]


def texts(count: int) -> list[str]:
    random = np.random.default_rng(0)
    return [" ".join(random.choice(WORDS, random.integers(200, 1500))) for _ in range(count)]


def decode_photo(content: bytes) -> Any:
    return np.array(Image.open(io.BytesIO(content)).resize((64, 64)))


def shards(root: str) -> Any:
    import webdataset

    files = sorted(map(str, Path(root).glob("*.tar")))
    items = (
        webdataset.WebDataset(files, shardshuffle=False)
        .repeat()
        .to_tuple("jpg")
        .map_tuple(decode_photo)
    )
    return DataLoader(items, BATCH_SIZE, num_workers=WORKERS)


def count_words(row: dict[str, str]) -> dict[str, Any]:
    return {
        "counts": np.bincount([int(word[1:]) for word in row["text"].split() * 4], minlength=3000)
    }


def hugging_face(root: str) -> Any:
    import datasets

    files = [Path(root) / f"{part}.parquet" for part in range(4)]
    for file in files:
        if not file.exists():
            datasets.Dataset.from_dict({"text": texts(500) * 40}).to_parquet(file)
    rows = datasets.load_dataset(
        "parquet", data_files=list(map(str, files)), split="train", streaming=True, cache_dir=root
    )
    return rows.map(count_words)


def tokeniser(root: str) -> Any:
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_padding()

    def tokenise(batch: list[str]) -> dict[str, Any]:
        rows = tokenizer.encode_batch(batch)
        return {
            "input_ids": torch.tensor([row.ids for row in rows]),
            "attention_mask": torch.tensor([row.attention_mask for row in rows]),
        }

    return DataLoader(texts(500) * 400, BATCH_SIZE, True, num_workers=WORKERS, collate_fn=tokenise)


def raw_shards(url: str) -> Any:
    import webdataset

    return webdataset.WebDataset(url, shardshuffle=False).repeat()


def main(name: str, root: str) -> None:
    made = globals()[name](root)
    size = 1 if name == "raw_shards" else BATCH_SIZE
    batches = iter(DataLoader(made, size, num_workers=WORKERS) if name == "hugging_face" else made)
    for _ in range(8):
        next(batches)
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS or count % WORKERS:
        next(batches)
        count += 1
    print(count * size / (time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
