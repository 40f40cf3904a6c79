"""One start of the user's script under funnel run or advise. Unlike watch, it steps in."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from ..recorder import RECORDER
from . import sources
from .conductor import Conductor

if TYPE_CHECKING:
    from ..patching import Patches


def start() -> None:
    RECORDER.conductor = RECORDER.conductor or Conductor()


def with_own_patches(package: str, patches: Patches) -> Patches:
    """The trial's come first, so that what they do is timed as the loader's own work."""
    start()
    own: Patches = RECORDER.safely(package, sources.patches_for, package) or {}

    def both(name: str, module: Any) -> None:
        RECORDER.safely(package, own[name], module)
        if name in patches:
            patches[name](module)

    return {**patches, **{name: partial(both, name) for name in own}}
