"""A function of the user's, such as get_batch, that a loop with no loader calls for its data."""

from __future__ import annotations

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ... import stacks
from ...batches import Epoch, first_length, is_in_loader
from ..feed import Feed
from .base import Source

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType

    from ...fixes.proposal import Settings

NAME = re.compile(r"_*(get|next|load|read|fetch|make)_?\w*batch", re.IGNORECASE)
SCALARS = (bool, int, float, str, type(None))


def in_background(call: Callable[[], Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(call)
        while True:
            batch, ahead = ahead.result(), pool.submit(call)
            yield batch


class FunctionSource(Source):
    options = ("background",)
    can_feed_loop = True

    def __init__(self, function: FunctionType, call: Callable[[], Any], line: str) -> None:
        super().__init__({"dataset": function.__name__, "workers": 0})
        self.call, self.made_at = call, line

    def start(self, settings: Settings, place: int) -> Iterator[Any]:
        return in_background(self.call) if "background" in settings else iter(self.call, object())

    def new_feed(self) -> Feed:
        return Feed(None, self.start)


class CallSite:
    """It counts as a loader only while each call is like the last, and so can be made earlier."""

    def __init__(self) -> None:
        self.inputs: list[Any] | None = None
        self.gave_arrays = self.varies = False
        self.epoch: Epoch | None = None

    def note(self, inputs: list[Any]) -> None:
        if self.inputs is not None:
            self.varies |= len(inputs) != len(self.inputs) or not all(
                a is b or (type(a) in SCALARS and type(b) in SCALARS and a == b)
                for a, b in zip(inputs, self.inputs)
            )
        self.inputs = inputs


def timed(function: FunctionType) -> Callable[..., Any]:
    sites: dict[str, CallSite] = {}

    @wraps(function)
    def call(*arguments: Any, **keys: Any) -> Any:
        line = stacks.line_of(sys._getframe(1))
        site, fetch = sites.setdefault(line, CallSite()), partial(function, *arguments, **keys)
        # Such as a global count of steps.
        read = [function.__globals__.get(name) for name in function.__code__.co_names]
        site.note([*arguments, *keys.values(), *(one for one in read if type(one) in SCALARS)])
        if site.varies or not site.gave_arrays or is_in_loader():
            batch = fetch()
            site.gave_arrays = first_length(batch) > 0
            return batch
        if site.epoch is None:
            gradients = "torch" not in sys.modules or sys.modules["torch"].is_grad_enabled()
            site.epoch = Epoch("python", dataset=function.__name__, gradients=gradients)
            site.epoch.loader = FunctionSource(function, fetch, line)
            site.epoch.open(int)
        return site.epoch.take(fetch)

    vars(call)["_funnel_timed"] = True
    return call


def is_users(value: Any) -> bool:
    is_plain = type(value) is FunctionType and not hasattr(value, "_funnel_timed")
    return is_plain and stacks.is_users_file(value.__code__.co_filename)


def time_those_of(frame: FrameType) -> None:
    known = [*frame.f_globals.values(), *frame.f_locals.values()]
    modules = [value for value in known if type(value) is type(sys)]
    owners = [sys.modules.get(stacks.module_of(frame)), *modules, *set(map(type, known))]
    for name in filter(NAME.match, frame.f_code.co_names):
        for owner in owners:
            function: Any = getattr(owner, "__dict__", {}).get(name)
            if is_users(function):
                setattr(owner, name, timed(function))


def time_those_of_loop() -> None:
    """Call it from within a step."""
    for frame in filter(stacks.is_users, stacks.callers()):
        time_those_of(frame)
