"""One start of the user's script under funnel run or advise. Unlike watch, it steps in."""

from __future__ import annotations

from typing import Any

from .conductor import Conductor
from .control import Control
from .settings import Settings


def install(module: Any, folder: str) -> None:
    control = Control(folder)
    settings = Settings(control)
    settings.install(module)
    Conductor(control, settings).install(module)
