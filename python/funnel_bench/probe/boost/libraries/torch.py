"""PyTorch's DataLoader: where a batch is made."""

from __future__ import annotations

import itertools
from typing import Any

from ...patching import replace
from .. import SWITCH

# Enough to tell the user early that there is nothing to speed up.
FIRST_BATCHES = 8
FETCHED = itertools.count()


def install(module: Any) -> None:
    from .. import tally

    def wrap(original: Any) -> Any:
        def fetch(fetcher: Any, indexes: Any) -> Any:
            if SWITCH.is_on and tally.has_run_fast():
                from .. import batches

                return batches.fetch(original, fetcher, indexes)
            batch = original(fetcher, indexes)
            if SWITCH.is_on and next(FETCHED) < FIRST_BATCHES and not tally.has_run_fast():
                tally.count("plain_batch")
            return batch

        return fetch

    replace(module._MapDatasetFetcher, "fetch", wrap)
    replace(module._IterableDatasetFetcher, "fetch", wrap)


PATCHES = {"torch.utils.data._utils.fetch": install}
