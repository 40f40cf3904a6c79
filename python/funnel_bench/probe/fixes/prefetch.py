"""More batches made ahead."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .proposal import Job, NotTried, Proposal, place_of

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 30


def for_tf_data(source: Any) -> Proposal:
    if source.prefetches():
        raise NotTried("The pipeline ends in a prefetch already.")
    code = f"{place_of(source.made_at)}dataset = dataset.prefetch(tf.data.AUTOTUNE)  # at its end"
    return Proposal("Make the next batches during the step", code, {"prefetch_call": "true"})


def for_data_loader(job: Job) -> Proposal:
    job.source.need("prefetch_factor")
    job.need_workers()
    is_never_idle = job.loader_seconds / job.workers > 0.9 * job.seconds_per_step
    is_computing = job.loader_cpu > 0.9 * job.loader_seconds
    if job.cores_are_full or "idle_workers" in job.findings or (is_never_idle and is_computing):
        raise NotTried("The workers do not stop for lack of room in their queues.")
    factor = 4 * job.source.ahead // job.workers
    if (held := job.workers * factor * job.batch_bytes) > job.available_bytes / 4:
        raise NotTried(f"It would hold {held / 1e9:.1f} GB of batches.")
    return Proposal(
        f"Let each worker get {factor} batches ahead",
        job.source.edit("prefetch_factor", factor),
        {"prefetch_factor": factor},
    )


def propose(job: Job) -> Iterator[Proposal]:
    job.need_data_wait()
    yield for_tf_data(job.source) if "prefetch_call" in job.source.options else for_data_loader(job)
