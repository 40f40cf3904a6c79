"""A map of tf.data's that works on several items at once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .proposal import Job, NotTried, Proposal, place_of

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 12


def propose(job: Job) -> Iterator[Proposal]:
    source: Any = job.source
    source.need("num_parallel_calls")
    job.need_data_wait()
    if not (maps := source.serial_maps()):
        raise NotTried("Each map and interleave has num_parallel_calls already.")
    edit = "(..., num_parallel_calls=tf.data.AUTOTUNE)"
    proposal = Proposal(
        "Map several items at once",
        "\n".join(f"{place_of(line)}.{method}{edit}" for line, method in maps),
        {"num_parallel_calls": "AUTOTUNE"},
    )
    source.check_items(proposal.settings)
    yield proposal
