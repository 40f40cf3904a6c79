"""Workers that start on the next epoch's batches before this one has ended."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import loops
from .proposal import Job, NotTried, Proposal, place_of

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 40
KEY = "prefetch_epochs"
SPANS_EPOCHS = True


def edit(source: Any) -> str:
    if source.made_by:
        if source.made_by not in loops.OPTIONS:
            raise NotTried(f"{source.made_by} makes the DataLoader, and runs its epochs.")
        return str(source.edit(KEY, True))
    argument = "sampler" if source.loader.batch_sampler is None else "batch_sampler"
    return (
        f"{place_of(source.made_at)}after it, with the loader's other arguments for the dots:\n"
        f"endless = (one for _ in itertools.count() for one in loader.{argument})\n"
        f"batches = iter(DataLoader(loader.dataset, {argument}=endless, ...))\n"
        "for batch in itertools.islice(batches, len(loader)):  # each epoch's loop"
    )


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need(KEY)
    job.need_workers()
    job.need_costly_epoch_ends()
    yield Proposal(
        "Prefetch across the ends of epochs",
        edit(job.source),
        {KEY: "true"},
        "An epoch's order is then drawn before the last has ended, so call any set_epoch inside "
        "the endless sampler. The workers do not see later changes to the dataset.",
    )
