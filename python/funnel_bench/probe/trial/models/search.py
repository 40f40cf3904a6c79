"""Finds the models by following the loop's calls for a few steps, which nothing times."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

from ...batches import is_in_loader
from ...frameworks.torch.model import is_model
from ...recorder import RECORDER
from .model import Model

if TYPE_CHECKING:
    from types import FrameType


def compiled_graphs() -> int:
    """How many torch.compile has made in this process."""
    utilities = sys.modules.get("torch._dynamo.utils")
    return int(utilities.counters["stats"]["unique_graphs"]) if utilities else 0


class ModelSearch:
    def __init__(self) -> None:
        self.is_done = False
        # The outermost ones.
        self.models: list[Model] = []
        self.optimizers: list[Any] = []
        self.job_compiles = False
        # For one step: the calls of backward, and the thread's CPU time in those and in the models.
        self.backward_calls = self.cpu_seconds = 0.0
        self.first_step: int | None = None
        # The call of a model or of backward that is under way.
        self.frame: FrameType | None = None
        self.model: Model | None = None
        self.entered = 0.0

    def go_on(self, step: int, at_once: int) -> bool:
        """Call it between the steps, until it says that it is done."""
        torch = sys.modules.get("torch")
        if self.is_done:
            return True
        if self.first_step is None:
            # A profiler of the job's own is left alone. Module.compile came with this method.
            call = getattr(torch.nn.Module, "_wrapped_call_impl", None) if torch else None
            self.is_done = call is None or sys.getprofile() is not None
            if torch and call and not self.is_done:
                self.first_step, self.torch = step, torch
                self.call_code, self.backward_code = call.__code__, torch.autograd.backward.__code__
                sys.setprofile(lambda *event: RECORDER.safely("torch", self.note, *event))
        elif (steps := step - self.first_step) >= 2 * at_once:
            sys.setprofile(None)
            self.finish(steps)
        return self.is_done

    def finish(self, steps: int) -> None:
        self.is_done, self.frame = True, None
        self.job_compiles = compiled_graphs() > 0
        self.backward_calls /= steps
        self.cpu_seconds /= steps
        parts = {id(part) for one in self.models for part in list(one.module.modules())[1:]}
        self.models = [one for one in self.models if id(one.module) not in parts]

    def note(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "return" and frame is self.frame:
            self.cpu_seconds += time.thread_time() - self.entered
            model, self.frame, self.model = self.model, None, None
            if model:
                model.note_output(value)
        elif event == "call" and self.model:
            # Accelerate turns it on only inside the call.
            self.model.uses_autocast |= self.torch._C._is_any_autocast_enabled()
        elif event == "call" and not self.frame and not is_in_loader():
            self.note_outer_call(frame)

    def note_outer_call(self, frame: FrameType) -> None:
        if frame.f_code is self.backward_code:
            self.backward_calls += 1
        elif frame.f_code is self.call_code and is_model(module := frame.f_locals["self"]):
            self.model = self.model_for(module)
        else:
            # Not by its class, since fastai has one of its own.
            owner = frame.f_locals.get("self") if frame.f_code.co_name == "step" else None
            if hasattr(owner, "param_groups") and all(one is not owner for one in self.optimizers):
                self.optimizers.append(owner)
            return
        self.frame, self.entered = frame, time.thread_time()

    def model_for(self, module: Any) -> Model:
        for known in self.models:
            if known.called is module:
                return known
        self.models.append(Model(module))
        return self.models[-1]
