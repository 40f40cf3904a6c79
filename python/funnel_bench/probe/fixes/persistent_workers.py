"""Workers that outlast an epoch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .proposal import Job, NotTried, Proposal

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 5
KEY = "persistent_workers"
SPANS_EPOCHS = True


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need(KEY)
    job.need_workers()
    if job.source.persistent:
        raise NotTried("They are persistent already.")
    job.need_costly_epoch_ends()
    yield Proposal(
        "Keep the workers from epoch to epoch",
        job.source.edit(KEY, True),
        {KEY: "true"},
        "That is for a long run, since they still start once. They do not see later changes to "
        "the dataset, and worker_init_fn runs only once.",
    )
