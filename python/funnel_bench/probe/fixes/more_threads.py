"""More workers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from . import inner_threads
from .proposal import Job, NotTried, Proposal

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 10
MOST_WORKERS = 64


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("num_workers")
    job.need_data_wait()
    if "idle_workers" in job.findings:
        raise NotTried("Some of its workers have no shard to read already.")
    if job.cores_are_full and job.workers >= job.cores:
        raise NotTried("The workers fill the cores already.")
    most = job.whole_cores
    if job.loader_sleeps:
        most = max(min(8 * most, MOST_WORKERS), most)
    wanted = max(min(math.ceil(1.25 * job.loaders_needed()), most), job.workers + 1)
    count = min(wanted, job.workers + int(job.available_bytes / 2 / (job.worker_bytes + 1)))
    if count <= job.workers:
        raise NotTried("Another worker might not fit into the memory.")
    proposal = job.with_workers(count)
    job.source.check_items(proposal.settings)
    yield proposal
    # The step's own threads may then fight the workers for the cores.
    if inner_threads.has_pools(job):
        yield proposal.plus(inner_threads.proposal(), ", with one inner thread in each process")
