"""Tells funnel the names of threads, which it cannot see from outside."""

from __future__ import annotations

from ..patching import replace
from ..recorder import RECORDER, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A server may start a thread for each request.
MOST_SENT_AT_ONCE = 64


def install(threading: Any) -> None:
    started = 0

    def tell_name(thread: Any) -> None:
        nonlocal started
        started += 1
        # Without the " (target)" that Python 3.10 and later add.
        RECORDER.note("threads", {str(thread.native_id): thread.name.partition(" (")[0][:60]})
        if started <= MOST_SENT_AT_ONCE or started % 256 == 0:
            RECORDER.send()
        else:
            RECORDER.send_if_due(now())

    def wrap(original: Any) -> Any:
        def start(thread: Any) -> None:
            original(thread)
            if RECORDER.is_on:
                RECORDER.safely("threading", tell_name, thread)

        return start

    replace(threading.Thread, "start", wrap)


PATCHES = {"threading": install}
