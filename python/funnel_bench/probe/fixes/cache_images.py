"""Ultralytics's images kept in memory, decoded and resized."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .proposal import Job, NotTried, Proposal, Settings, place_of, sample_indexes

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 50
KEY = "cache"
ON_A_SAMPLE = True
STATE = ("ims", "im_hw0", "im_hw")


def propose(job: Job) -> Iterator[Proposal]:
    dataset = job.source.dataset
    if not any(kind.__module__ == "ultralytics.data.base" for kind in type(dataset).__mro__):
        raise NotTried("The dataset is not Ultralytics's.")
    job.source.need("sample")
    job.need_costly_loader()
    if dataset.cache == "ram":
        raise NotTried("The images are in memory already.")
    side = dataset.imgsz if isinstance(dataset.imgsz, int) else max(dataset.imgsz)
    needed = len(dataset) * side * side * dataset.channels
    if needed > job.available_bytes / 2:
        raise NotTried(f"The images would take up to {needed / 1e9:.0f} GB of memory.")
    yield Proposal(
        "Keep the images in memory",
        f'{place_of(job.source.made_at)}cache=ram, or train(..., cache="ram")',
        {KEY: "ram"},
        f"It was tried on a sample. All of them take up to {needed / 1e9:.2g} GB, and are read "
        "once before the first epoch.",
    )


@contextmanager
def applied(settings: Settings, dataset: Any) -> Iterator[None]:
    before = {name: getattr(dataset, name) for name in (*STATE, "cache", "buffer")}
    sample = sample_indexes(len(dataset))
    # A mosaic takes its other tiles from the buffer.
    vars(dataset).update({name: list(before[name]) for name in STATE}, cache="ram", buffer=sample)
    try:
        loaded = vars(dataset).setdefault("_funnel_loaded", {})
        for index in sample:
            if index not in loaded:
                loaded[index] = dataset.load_image(index)
            dataset.ims[index], dataset.im_hw0[index], dataset.im_hw[index] = loaded[index]
        yield
    finally:
        vars(dataset).update(before)
