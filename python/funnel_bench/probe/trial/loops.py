"""Tells the training loop from the script's other loops over a DataLoader."""

from __future__ import annotations

import sys
import time
from typing import Any

from ..stacks import users_lines
from .native_decode import arguments_for, crop_of
from .settings import can_fetch_in_threads, innermost

# Fewer batches than this are a look at the data.
LEAST_STEPS = 3


def describe(loader: Any) -> dict[str, Any]:
    """Call it from the loader's __iter__."""
    torch = sys.modules["torch"]
    made_at, made_by = getattr(loader, "_funnel_origin", ("", ""))
    is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
    size = getattr(loader.batch_sampler, "batch_size", 0)
    crop = crop_of(innermost(loader.dataset))
    return {
        "lines": users_lines(),
        "gradients": torch.is_grad_enabled(),
        "made_at": made_at,
        "made_by": made_by,
        "dataset": type(innermost(loader.dataset)).__name__,
        "length": 0 if is_stream or not hasattr(loader.dataset, "__len__") else len(loader.dataset),
        "batch_size": size if isinstance(size, int) else 0,
        "workers": int(loader.num_workers),
        "prefetch": int(loader.prefetch_factor) if loader.num_workers else 0,
        "pinned": bool(loader.pin_memory),
        "can_fetch_in_threads": can_fetch_in_threads(loader),
        "random_crop": "" if crop is None or is_stream else arguments_for(crop),
    }


class LoopChoice:
    """A loop with gradients beats one without. Among equals, one that has ended gives way."""

    def __init__(self, wanted_line: str) -> None:
        self.wanted_line = wanted_line
        self.key = ""
        self.gradients = False
        self.steps = 0
        self.first = self.last = 0.0
        self.interrupted = False
        self.former_keys: set[str] = set()

    def may_be(self, setup: dict[str, Any]) -> bool:
        return not self.wanted_line or any(
            f"/{line}".endswith("/" + self.wanted_line.lstrip("/")) for line in setup["lines"]
        )

    def gives_way_to(self, setup: dict[str, Any]) -> bool:
        # A loop that has come back after another is the job's own.
        is_settled = self.key in self.former_keys
        if self.gradients == setup["gradients"]:
            return not is_settled and time.monotonic() - self.last > self.last - self.first
        return setup["gradients"] or (self.steps < LEAST_STEPS and not is_settled)

    def note(self, key: str, setup: dict[str, Any]) -> None:
        """Call it whenever a loop asks for a batch."""
        if key == self.key:
            if self.interrupted:
                self.former_keys.add(key)
        elif self.may_be(setup) and (not self.key or self.gives_way_to(setup)):
            self.former_keys.add(self.key)
            self.key, self.gradients, self.steps = key, setup["gradients"], 0
            self.first = time.monotonic()
        self.interrupted = key != self.key
        if key == self.key:
            self.steps += 1
            self.last = time.monotonic()
