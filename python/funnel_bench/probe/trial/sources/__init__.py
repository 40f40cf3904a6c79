"""One file for each package whose loaders a trial can make again, named after it.

A file has source_of, and may have PATCHES as an adapter in frameworks/ does.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .base import Source

if TYPE_CHECKING:
    from ...patching import Patches


def module_for(package: str) -> Any:
    place = Path(__file__).with_name(package)
    exists = place.is_dir() or place.with_suffix(".py").exists()
    return import_module(f"{__name__}.{package}") if exists else None


def patches_for(package: str) -> Patches:
    return getattr(module_for(package), "PATCHES", {})


def source_of(loader: Any) -> Source | None:
    if isinstance(loader, Source):
        return loader
    packages = (kind.__module__.partition(".")[0] for kind in type(loader).__mro__[:-1])
    module = next(filter(None, map(module_for, packages)), None)
    return module.source_of(loader) if module else None
