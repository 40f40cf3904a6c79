"""Fewer workers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .proposal import Job, NotTried, Proposal

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 20


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("num_workers")
    count = job.whole_cores
    if job.workers < 1.5 * count or not (job.cores_are_full or "workers_restart" in job.findings):
        raise NotTried("The workers do not crowd the cores.")
    yield job.with_workers(count)
