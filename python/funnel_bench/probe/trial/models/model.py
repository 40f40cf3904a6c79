"""What the fixes know of one model, and how they get around its calls."""

from __future__ import annotations

import sys
from contextlib import contextmanager, suppress
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ... import stacks

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType

# A module calls this in place of itself, if it has one. Copies and pickles leave it out.
CALL = "_compiled_call_impl"
MOST_DOTS_IN_A_NAME = 2
MOST_NAMES = 10_000


def attributes_of(value: Any) -> dict[str, Any]:
    """It runs none of the user's code."""
    if not issubclass(type(value), (type, ModuleType, FunctionType)):
        with suppress(AttributeError):
            own = object.__getattribute__(value, "__dict__")
            return {**own, **own.get("_modules", {})}
    return {}


def name_in(frame: FrameType, module: Any) -> str:
    """The shortest way to it from the frame's variables, such as self.network, or nothing."""
    named = [*frame.f_locals.items(), *frame.f_globals.items()]
    for _ in range(MOST_DOTS_IN_A_NAME + 1):
        if name := next((name for name, value in named if value is module), ""):
            return name
        named = [
            (f"{name}[{key}]" if key.isdecimal() else f"{name}.{key}", part)
            for name, value in named[:MOST_NAMES]
            for key, part in attributes_of(value).items()
            if isinstance(key, str) and not key.startswith("_")
        ]
    return ""


def with_each_tensor(output: Any, change: Callable[[Any], Any]) -> Any:
    torch = sys.modules["torch"]
    return torch.utils._pytree.tree_map_only(torch.Tensor, change, output)


class Model:
    def __init__(self, called: Any) -> None:
        """Make it while the job calls that module."""
        self.called = called
        parallel = sys.modules["torch"].nn.parallel.DistributedDataParallel
        # A call that fails is made again, which must not involve the other ranks.
        self.module = called.module if isinstance(called, parallel) else called
        frames = [one for one in stacks.callers() if not stacks.module_of(one).startswith("torch.")]
        own = next(filter(stacks.is_users, frames), None)
        # The user's FILE:LINE, and the package that calls the model there, if one does.
        self.called_at = stacks.line_of(own) if own else ""
        self.called_by = "" if own is frames[0] else stacks.module_of(frames[0]).partition(".")[0]
        self.name = (own and name_in(own, called)) or f"<the {type(self.module).__name__}>"
        self.uses_autocast = False
        self.gives_one_tensor, self.gives_images = True, False
        self.compiled_call: Any = None

    @property
    def device(self) -> Any:
        weights = next(self.module.parameters(), None)
        return sys.modules["torch"].device("cpu") if weights is None else weights.device

    @property
    def call(self) -> Any:
        return vars(self.module).get(CALL) or self.module._call_impl

    def note_output(self, output: Any) -> None:
        torch = sys.modules["torch"]
        parts, _ = torch.utils._pytree.tree_flatten(output)
        self.gives_one_tensor &= torch.is_tensor(output)
        self.gives_images |= any(torch.is_tensor(part) and part.dim() == 4 for part in parts)

    def line_for_output(self, method: str) -> str:
        return f"output = output.{method}" + "  # each of its tensors" * (not self.gives_one_tensor)

    @contextmanager
    def calling(self, call: Callable[..., Any]) -> Iterator[None]:
        """The job's calls of the model go there meanwhile."""
        state = vars(self.module)
        before, state[CALL] = state.get(CALL), call
        try:
            yield
        finally:
            state[CALL] = before
