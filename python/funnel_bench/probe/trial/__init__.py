"""One start of the user's script under funnel run or advise. Unlike watch, it steps in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .conductor import Conductor
from .control import Control
from .settings import Settings

if TYPE_CHECKING:
    from ..hooks import LoaderHooks


def install(module: Any, hooks: LoaderHooks, folder: str) -> None:
    control = Control(folder)
    settings = Settings(control)
    settings.install(module)
    Conductor(control, settings, hooks).install(module)
