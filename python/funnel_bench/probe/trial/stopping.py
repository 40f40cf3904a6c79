"""Ends the job between two steps, without running any of its handlers."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn
from weakref import WeakSet

from ..data_loaders import stop_workers
from ..loops import own_rank
from ..recorder import RECORDER
from .control import CONTROL

# Those that have workers.
ITERATORS: WeakSet[Any] = WeakSet()
# The threads from before the loop, which may never end.
LASTING_THREADS: set[threading.Thread] = set()


def finish_background_work() -> None:
    """A checkpoint may be on its way, in an executor or in a thread of its own."""
    if executors := sys.modules.get("concurrent.futures.thread"):
        executors._python_exit()
    for thread in set(threading.enumerate()) - LASTING_THREADS:
        if not thread.daemon:
            thread.join()


def await_funnel() -> None:
    """Funnel kills the job, once its files are at rest."""
    while not CONTROL.funnel_has_gone():
        time.sleep(0.2)
    shutil.rmtree(CONTROL.folder.parent, ignore_errors=True)


def stop(refusal: str = "") -> NoReturn:
    """The refusal is a sentence for the user."""
    RECORDER.fall_silent()
    if refusal:
        CONTROL.post("refusal", refusal)
    with suppress(Exception):
        sys.stdout.flush()
        sys.stderr.flush()
        # A worker may be writing a cache.
        for iterator in list(ITERATORS):
            stop_workers(iterator)
        if CONTROL.plan["in_place"]:
            finish_background_work()
    CONTROL.post(f"stopped-{own_rank()}")
    await_funnel()
    # A shell script that started the job must not go on to its next command.
    os.killpg(0, signal.SIGKILL)
    os._exit(1)
