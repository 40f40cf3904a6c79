"""Has PyTorch's profiler record a few steps, once the loop has been timed."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ..profiling import StepRecording
from .control import CONTROL

if TYPE_CHECKING:
    from .run import Run


class Recording:
    def __init__(self, run: Run, order: dict[str, Any]) -> None:
        self.steps = StepRecording(CONTROL.folder, run.loop.key, order["steps"], order["seconds"])

    @property
    def is_done(self) -> bool:
        return self.steps.is_done or "torch" not in sys.modules

    def reply(self) -> dict[str, Any]:
        return {}

    def before(self) -> None:
        pass

    def after(self, batch: Any, waited: float, worked: float) -> None:
        if not self.is_done:
            self.steps.note_batch(waited)
