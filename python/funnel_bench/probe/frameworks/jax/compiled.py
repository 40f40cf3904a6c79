"""Stands in for what jax.jit and jax.pmap return. JAX's own functions do not come this way."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from types import MethodType

from ...patching import replace
from ...recorder import RECORDER
from .calls import calls_of, note_scanned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These compile small helpers, which are no steps.
LIBRARIES = ("jax.", "jaxlib.", "optax.", "chex.", "orbax.")
# The threads that are in a compiled function's call.
INSIDE: set[int] = set()
os.register_at_fork(after_in_child=INSIDE.clear)


def is_outside_tracing() -> bool:
    return bool(sys.modules["jax._src.core"].trace_state_clean())


class Compiled:
    """All but the call is the function's own: its attributes, its class and its pickle."""

    __slots__ = ("__dict__", "__weakref__", "_funnel_calls", "_funnel_function")

    def __init__(self, function: Any, calls: Any) -> None:
        self._funnel_function, self._funnel_calls = function, calls
        self.__dict__ = function.__dict__

    def __call__(self, /, *arguments: Any, **keys: Any) -> Any:
        thread = get_ident()
        if thread in INSIDE or not RECORDER.safely("jax", is_outside_tracing):
            return self._funnel_function(*arguments, **keys)
        INSIDE.add(thread)
        try:
            result = self._funnel_function(*arguments, **keys)
        finally:
            INSIDE.discard(thread)
        RECORDER.safely("jax", self._funnel_calls.note, (*arguments, *keys.values()), result)
        return result

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._funnel_function, name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self._funnel_function)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Unpickling gives the function itself, in a process that may not have the probe.
        return sys.modules["operator"].getitem, ((self._funnel_function,), 0)

    def __repr__(self) -> str:
        return repr(self._funnel_function)


def stand_in(function: Any, source: Any, batch_axes: int) -> Any:
    if str(getattr(source, "__module__", "")).startswith(LIBRARIES):
        return function
    return Compiled(function, calls_of(source, batch_axes))


def wrap_compiler(original: Any, batch_axes: int) -> Any:
    def compile_function(*arguments: Any, **keys: Any) -> Any:
        made = original(*arguments, **keys)
        if not arguments and "fun" not in keys:
            return wrap_compiler(made, batch_axes)  # as in @jax.jit(static_argnums=0)
        source = arguments[0] if arguments else keys["fun"]
        return RECORDER.safely("jax", stand_in, made, source, batch_axes) or made

    return compile_function


def wrap_scan(original: Any) -> Any:
    def scan(*arguments: Any, **keys: Any) -> Any:
        RECORDER.safely("jax", note_scanned, (arguments[2:3], keys.get("xs")))
        return original(*arguments, **keys)

    return scan


def install(jax: Any) -> None:
    # So that JAX takes the caller's line for the user's, in errors and in profiles.
    jax._src.source_info_util.register_exclusion(__file__)
    jax._src.traceback_util.register_exclusion(__file__)
    replace(jax, "jit", lambda original: wrap_compiler(original, 1))
    replace(jax, "pmap", lambda original: wrap_compiler(original, 2))
    replace(jax.lax, "scan", wrap_scan)
    for name in ("jax_debug_nans", "jax_debug_infs", "jax_disable_jit"):
        RECORDER.debug_checks[name] = lambda name=name: getattr(jax.config, name)  # type: ignore[misc]
