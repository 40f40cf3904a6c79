"""One file for each package that a job may use, named after it, and loaded when it is imported.

A file has PATCHES: by a module's name, a function that changes it. If the package runs loops of its
own, NAME is what they are called in a result. If it makes DataLoaders, option_for says how its
users set an argument of theirs, or gives "" if they cannot.
"""

from __future__ import annotations

from .. import background, loops  # noqa: F401 (it hooks itself in)
from ..recorder import RECORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..patching import Patches


def patches_for(package: str) -> Patches:
    adapter = RECORDER.safely(package, __import__, f"{__name__}.{package}", None, None, ["PATCHES"])
    if hasattr(adapter, "NAME"):
        loops.TRAINERS[package] = adapter.NAME
    if hasattr(adapter, "option_for"):
        loops.OPTIONS[package] = adapter.option_for

    def guarded(patch: Callable[[Any], object]) -> Callable[[Any], object]:
        return lambda module: RECORDER.safely(package, patch, module)

    return {name: guarded(patch) for name, patch in getattr(adapter, "PATCHES", {}).items()}
