"""One file for each package that a job may use, named after it, and loaded when it is imported.

A file has PATCHES: by a module's name, a function that changes it. If the package runs loops of its
own, NAME is what they are called in a result.
"""

from __future__ import annotations

import os

from .. import loops
from ..recorder import RECORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..patching import Patches

# funnel run and advise step into the DataLoader, so that is what they time.
IN_A_TRIAL = ("torch", "threading")


def patches_for(package: str) -> Patches:
    adapter = RECORDER.safely(package, __import__, f"{__name__}.{package}", None, None, ["PATCHES"])
    if hasattr(adapter, "NAME"):
        loops.TRAINERS[package] = adapter.NAME
    if "FUNNEL_PROBE_TRIAL" in os.environ and package not in IN_A_TRIAL:
        return {}

    def guarded(patch: Callable[[Any], object]) -> Callable[[Any], object]:
        return lambda module: RECORDER.safely(package, patch, module)

    return {name: guarded(patch) for name, patch in getattr(adapter, "PATCHES", {}).items()}
