"""Keeps a turn's fixes in force on the models, and keeps their faults from the script."""

from __future__ import annotations

import sys
import time
import traceback
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ... import fixes, stacks
from ...fixes.proposal import place_of
from ...patching import replace
from ...recorder import raise_if_the_jobs
from .. import stopping
from .search import compiled_graphs

if TYPE_CHECKING:
    from ...fixes.proposal import Settings
    from .model import Model
    from .search import ModelSearch


def failure(what: str, error: Exception) -> str:
    """What it says may hold the user's data, so that goes only to the script's own output."""
    raise_if_the_jobs(error)
    traceback.print_exc()
    lines = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if stacks.is_users(frame) and not stacks.module_of(frame).startswith(stacks.OWN_PACKAGES)
    ]
    place = place_of(lines[-1] if lines else "")
    return f"{place}{what} raised {type(error).__name__} with this setting."


class ModelChange:
    def __init__(self, search: ModelSearch, settings: Settings) -> None:
        self.search = search
        self.changes = ExitStack()
        self.error = ""
        self.steps = self.backward_calls = 0
        self.graphs, self.last_step = compiled_graphs(), time.monotonic()
        # Of the steps in which something was compiled.
        self.compile_seconds = 0.0
        try:
            self.apply(settings)
        except Exception as error:
            self.fail(failure("PyTorch", error))

    def apply(self, settings: Settings) -> None:
        if not self.search.models:
            self.error = "The script's step called no model this time."
        # The compiler comes last among the fixes, and must be innermost.
        for fix in reversed(fixes.on_model(settings)):
            for model in self.search.models:
                self.changes.enter_context(fix.on_model(settings, model, self.search))
        for model in self.search.models:
            self.changes.enter_context(model.calling(self.guarded_call(model)))
        autograd = sys.modules["torch"].autograd
        self.changes.callback(replace(autograd, "backward", self.guarded_backward))

    def fail(self, error: str) -> None:
        self.error = error
        self.changes.close()

    def guarded_call(self, model: Model) -> Any:
        changed = model.call

        def call(*arguments: Any, **keys: Any) -> Any:
            try:
                return changed(*arguments, **keys)
            except Exception as error:
                self.fail(failure("The model", error))
            return model.call(*arguments, **keys)

        return call

    def guarded_backward(self, original: Any) -> Any:
        def backward(*arguments: Any, **keys: Any) -> Any:
            self.backward_calls += 1
            try:
                return original(*arguments, **keys)
            except Exception as error:
                # Half a backward pass cannot be made again.
                stopping.stop(failure("The backward pass", error))

        return backward

    def has_compiled(self) -> bool:
        """Call it at each step. It tells of the one before."""
        self.steps += 1
        graphs, self.graphs = self.graphs, compiled_graphs()
        last_step, self.last_step = self.last_step, time.monotonic()
        if graphs != self.graphs:
            self.compile_seconds += self.last_step - last_step
        return graphs != self.graphs

    def finish(self) -> None:
        self.changes.close()
        # A script that catches its errors and goes on would seem to have become faster.
        if self.backward_calls < 0.1 * self.steps * self.search.backward_calls:
            self.error = "The script skipped its backward passes with this setting."
