"""Batches in page-locked memory, which a GPU copies faster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .proposal import Job, NotTried, Proposal

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 35


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("pin_memory")
    if job.source.pinned:
        raise NotTried("The batches are pinned already.")
    if not job.has_gpu:
        raise NotTried("The script uses no GPU.")
    yield Proposal(
        "Copy the batches from pinned memory",
        job.source.edit("pin_memory", True),
        {"pin_memory": "true"},
        "non_blocking=True in the script's copies, which was not tried, may add to it.",
        needs_step=True,
    )
