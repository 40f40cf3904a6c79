"""Runs a PyTorch DataLoader of the user's with other settings, for a script or for a stage."""

from __future__ import annotations

from typing import Any

# A DataLoader without workers must have these.
WITHOUT_WORKERS = {
    "prefetch_factor": None,
    "persistent_workers": False,
    "_DataLoader__multiprocessing_context": None,
    "timeout": 0,
}


def copy_of(loader: Any, kind: type, **changes: Any) -> Any:
    copy: Any = object.__new__(kind)
    # A DataLoader refuses most changes once it is made.
    keys = vars(copy)
    keys.update(vars(loader), _iterator=None, prefetch_factor=loader.prefetch_factor or 2)
    keys.update(changes)
    if not copy.num_workers:
        keys.update(WITHOUT_WORKERS)
    return copy


def batches_ahead(loader: Any) -> int:
    """What its workers make during a pause, and would then give for free."""
    return int(loader.num_workers and loader.num_workers * loader.prefetch_factor)


def stop_workers(iterator: Any) -> None:
    getattr(iterator, "_shutdown_workers", int)()
