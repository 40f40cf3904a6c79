"""A hand-written get_batch that runs during the step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .proposal import Job, Proposal, place_of

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 15


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("background")
    job.need_data_wait()
    name = job.source.name
    yield Proposal(
        f"Call {name} in a thread, one batch ahead",
        f"{place_of(job.source.made_at)}with the same arguments for the dots:\n"
        f"pool = ThreadPoolExecutor(1); ahead = pool.submit({name}, ...)  # before the loop\n"
        f"batch, ahead = ahead.result(), pool.submit({name}, ...)  # in place of the call",
        {"background": "true"},
        f"{name} must not depend on the step before, or write each batch into the same memory. "
        "Its random numbers come in another order.",
        needs_step=True,
    )
