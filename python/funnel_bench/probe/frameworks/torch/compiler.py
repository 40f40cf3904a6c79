"""Keeps the probe out of torch.compile's graphs, and marks the calls of what that has compiled."""

from __future__ import annotations

from _thread import get_ident
from contextlib import suppress
from pathlib import Path

from ... import batches, cycles, steps
from ...patching import replace
from ...recorder import RECORDER
from . import model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def hide_module_call(utilities: Any) -> None:
    call = getattr(utilities, "unpatched_nn_module_call", None)
    if hasattr(call, "__wrapped__"):
        utilities.unpatched_nn_module_call = call.__wrapped__  # type: ignore[union-attr]


def hide_files(rules: Any) -> None:
    """All but the model's hooks, which it must trace through, or they would split a graph."""
    files = map(str, Path(batches.__file__).parent.rglob("*.py"))
    rules.SKIP_DIRS.extend(file for file in files if file != model.__file__)
    rules._recompile_re()


def trace_both_cycles(polyfills: Any) -> None:
    """It knows itertools.cycle by identity. In a notebook, the probe's class comes and goes."""
    traceable = getattr(getattr(polyfills, "cycle", None), "__torch_dynamo_polyfill__", None)
    for kind in (cycles.ORIGINAL, cycles.cycle) if traceable else ():
        # For the one that it knows already.
        with suppress(ValueError):
            polyfills.substitute_in_graph(kind, is_embedded_type=True)(traceable)


def wrap_init(original: Any) -> Any:
    def __init__(context: Any, *arguments: Any, **keys: Any) -> None:
        model.run_all(model.UNDO_CALLS)
        model.run_all(model.UNDO_NO_GRAD)
        original(context, *arguments, **keys)
        # The context itself would make a cycle.
        caller = object()

        def enter() -> Any:
            """A compiled step hides its optimiser. What this returns is called after the step."""
            if not batches.Epoch.has_looped and get_ident() not in model.INSIDE:
                RECORDER.safely("torch", steps.mark_call, "pytorch", caller, ())
            return int

        getattr(context, "enter_exit_hooks", []).append(enter)

    return __init__


def install(module: Any) -> None:
    replace(module.OptimizeContext, "__init__", wrap_init)
    if "__call__" in vars(module.OptimizedModule):
        replace(module.OptimizedModule, "__call__", model.wrap_call)
