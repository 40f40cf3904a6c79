"""Each batch's items fetched at once, where they wait for storage."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .proposal import Job, NotTried, Proposal, Settings, innermost

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 45
KEY = "fetch_threads"
MOST_THREADS = 32


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need(KEY)
    job.need_data_wait()
    if not job.loader_sleeps:
        raise NotTried("The loader computes, and hardly waits for its reads.")
    if job.batch_items < 2 or getattr(innermost(job.source.dataset), "__getitems__", None):
        raise NotTried("The dataset is not asked for several single items.")
    wanted = math.ceil(2 * job.loaders_needed() / max(job.workers, 1))
    count = max(min(wanted, math.ceil(job.batch_items), MOST_THREADS), 2)
    proposal = Proposal(
        f"Fetch each batch's items in {count} threads",
        f"class {job.source.name}: __getitems__ = lambda self, indexes: "
        f"list(ThreadPoolExecutor({count}).map(self.__getitem__, indexes))",
        {KEY: count},
        "__getitem__ must be safe to call from several threads.",
    )
    job.source.check_items(proposal.settings)
    yield proposal


@contextmanager
def applied(settings: Settings, dataset: Any) -> Iterator[None]:
    def in_threads(dataset: Any, indexes: list[Any]) -> list[Any]:
        with ThreadPoolExecutor(int(settings[KEY])) as pool:
            return list(pool.map(dataset.__getitem__, indexes))

    kind: Any = type(innermost(dataset))
    kind.__getitems__ = in_threads
    try:
        yield
    finally:
        del kind.__getitems__
