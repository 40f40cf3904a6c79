"""Marks the optimiser's steps, the outermost calls of a model, and evaluation.

Only the first of these lasts. The others go when they can tell no more, and before torch.compile
could trace them.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident

from ... import batches, growth, steps
from ...patching import UNDO, replace
from ...recorder import RECORDER, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The threads that are in a model's call.
INSIDE: set[int] = set()
os.register_at_fork(after_in_child=INSIDE.clear)
UNDO_CALLS: list[Callable[[], None]] = []
UNDO_NO_GRAD: list[Callable[[], None]] = []


def is_tracing() -> bool:
    """Stands in for PyTorch's function, which the compiler takes for True."""
    return False


def run_all(undoings: list[Callable[[], None]]) -> None:
    while undoings:
        undoings.pop()()


def is_model(module: Any) -> bool:
    """Transforms and losses are modules too, but have no weights."""
    state = vars(module)
    # These keep theirs elsewhere.
    if type(module).__module__.startswith(("torch.jit", "torch.ao", "torch._dynamo")):
        return True
    children = state.get("_modules", {}).values()
    return bool(state.get("_parameters")) or any(is_model(c) for c in children if c is not None)


def is_being_recorded(torch: Any) -> bool:
    """As by torch.jit.trace or torch.export, which would take note if a shape were read."""
    modes = getattr(torch._C, "_len_torch_dispatch_stack", int)
    return bool(torch._C._get_tracing_state() or modes())


def trained_weights(optimizer: Any) -> int:
    weights = (weight for group in optimizer.param_groups for weight in group["params"])
    return sum(weight.numel() for weight in weights if weight.grad is not None)


class Progress:
    """Counts the items that go through the model with gradients on, between two updates."""

    def __init__(self) -> None:
        # By model. The least counts, since some see an item twice, as a GAN's discriminator does.
        self.items: dict[int, int] = {}
        self.last_no_grad = 0

    def note_call(self, module: Any, arguments: Any) -> None:
        torch = sys.modules["torch"]
        if batches.Epoch.has_looped:
            run_all(UNDO_CALLS)
        elif is_model(module) and not is_being_recorded(torch) and not batches.is_in_loader():
            if torch.is_grad_enabled() and (id(module) in self.items or len(self.items) < 64):
                items = self.items.get(id(module), 0) + batches.first_length(arguments)
                self.items[id(module)] = items
            steps.mark_call("pytorch", module, arguments)

    def note_update(self, optimizer: Any) -> None:
        run_all(UNDO_NO_GRAD)
        items = min(filter(None, self.items.values()), default=0)
        if steps.mark_update("pytorch", optimizer, items):
            self.items = {}
            growth.note_size("weights", trained_weights, optimizer)

    def note_no_grad(self) -> None:
        time = now()
        if time > self.last_no_grad + 200_000 and not batches.is_in_loader():
            self.last_no_grad = time
            RECORDER.add("no_grad", "", time, time)
            RECORDER.send_if_due(time)


PROGRESS = Progress()


def wrap_call(original: Any) -> Any:
    # PyTorch's profiler reads a variable named self here, and crashes if there is none.
    def __call__(self: Any, /, *arguments: Any, **keys: Any) -> Any:
        if is_tracing() or get_ident() in INSIDE:
            return original(self, *arguments, **keys)
        RECORDER.safely("torch", PROGRESS.note_call, self, (arguments, keys))
        INSIDE.add(get_ident())
        try:
            return original(self, *arguments, **keys)
        finally:
            INSIDE.discard(get_ident())

    return __call__


def install_calls(torch: Any) -> None:
    UNDO_CALLS.append(replace(torch.nn.Module, "__call__", wrap_call))


def install_debug_checks(torch: Any) -> None:
    blocks = 0

    def wrap(original: Any) -> Any:
        def __exit__(mode: Any, *arguments: Any) -> Any:
            nonlocal blocks
            blocks += torch.is_anomaly_enabled()
            return original(mode, *arguments)

        return __exit__

    for mode in (torch.autograd.detect_anomaly, torch.autograd.set_detect_anomaly):
        replace(mode, "__exit__", wrap)
    RECORDER.debug_checks["torch.autograd's detect_anomaly"] = lambda: (
        blocks >= 3 or torch.is_anomaly_enabled()
    )
    RECORDER.debug_checks["CUDA_LAUNCH_BLOCKING=1"] = lambda: (
        os.environ.get("CUDA_LAUNCH_BLOCKING") == "1" and torch.cuda.is_initialized()
    )


def install_updates(module: Any) -> None:
    def after_step(optimizer: Any, *_: object) -> None:
        if not is_tracing():
            RECORDER.safely("torch", PROGRESS.note_update, optimizer)

    # It came with PyTorch 2.
    if hasattr(module, "register_optimizer_step_post_hook"):
        UNDO.append(module.register_optimizer_step_post_hook(after_step).remove)


def install_no_grad(module: Any) -> None:
    def wrap(original: Any) -> Any:
        def __enter__(mode: Any) -> Any:
            if not is_tracing() and batches.Epoch.has_looped:
                RECORDER.safely("torch", PROGRESS.note_no_grad)
            return original(mode)

        return __enter__

    for mode in (module.no_grad, module.inference_mode):
        UNDO_NO_GRAD.append(replace(mode, "__enter__", wrap))


def install(torch: Any) -> None:
    global is_tracing
    is_tracing = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", is_tracing)
    install_calls(torch)
    install_updates(sys.modules["torch.optim.optimizer"])
    install_no_grad(torch)
    install_debug_checks(torch)
    if setting := os.environ.get("FUNNEL_PROBE_STEPS"):
        from ...profiling import FirstLoop

        RECORDER.on_batch = FirstLoop(setting)
