"""A function of the user's, such as get_batch, that a loop with no loader calls for its data."""

from __future__ import annotations

import itertools
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ... import stacks
from ...batches import Epoch, first_length, is_in_loader
from ...recorder import now
from ..control import CONTROL
from ..feed import Feed
from .base import Source

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType

    from ...fixes.proposal import Settings

NAME = re.compile(r"_*(get|next|load|read|fetch|make)_?\w*batch", re.IGNORECASE)
SCALARS = (bool, int, float, str, type(None))
OBSERVED_CALLS = 3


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
        if "background" in settings:
            return in_background(self.call)
        return (self.call() for _ in itertools.count())

    def new_feed(self) -> Feed:
        return Feed(None, self.start)


def are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(
        a is b or (type(a) in SCALARS and type(b) in SCALARS and a == b)
        for a, b in zip(first, second)
    )


def state_of(function: FunctionType, arguments: list[Any]) -> list[Any]:
    """What it may read: its globals, and the attributes of those and of its arguments."""
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    owners = (one for one in (*arguments, *named) if type(one) is not type(sys))
    return [*named, *(value for one in owners for value in getattr(one, "__dict__", {}).values())]


class CallSite:
    """It counts as a loader only if the loop changes nothing that it reads, so it can run early."""

    def __init__(self, function: FunctionType, line: str) -> None:
        self.function, self.line = function, line
        self.arguments: list[Any] = []
        self.state: list[Any] = []
        self.calls, self.is_fit = 0, True
        self.epoch: Epoch | None = None

    def observe(self, fetch: Callable[[], Any], arguments: list[Any]) -> Any:
        self.is_fit = not self.calls or are_same(self.state, state_of(self.function, arguments))
        batch = fetch()
        self.is_fit = self.is_fit and first_length(batch) > 0
        self.arguments, self.state = arguments, state_of(self.function, arguments)
        self.calls += 1
        return batch

    def call(self, fetch: Callable[[], Any], arguments: list[Any]) -> Any:
        self.is_fit = self.is_fit and (not self.calls or are_same(arguments, self.arguments))
        if not self.is_fit or is_in_loader():
            return fetch()
        if self.calls < OBSERVED_CALLS:
            return self.observe(fetch, arguments)
        if self.epoch is None:
            gradients = "torch" not in sys.modules or sys.modules["torch"].is_grad_enabled()
            self.epoch = Epoch("python", dataset=self.function.__name__, gradients=gradients)
            self.epoch.loader = FunctionSource(self.function, fetch, self.line)
            self.epoch.open(int)
        if not CONTROL.plan["in_place"]:
            return self.epoch.take(fetch)
        # It may yet read something that was not seen, and this job keeps its checkpoints.
        start, batch = now(), fetch()
        self.epoch.note_taken("batch", start, now(), batch)
        return batch


def timed(function: FunctionType) -> Callable[..., Any]:
    sites: dict[str, CallSite] = {}

    @wraps(function)
    def call(*arguments: Any, **keys: Any) -> Any:
        line = stacks.line_of(sys._getframe(1))
        site = sites.get(line) or sites.setdefault(line, CallSite(function, line))
        return site.call(partial(function, *arguments, **keys), [*arguments, *keys.values()])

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
