"""Ends the job between two steps, without running any of its handlers."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from collections.abc import Iterable

    from .control import Control


def finish_background_work(lasting_threads: set[threading.Thread]) -> None:
    """A checkpoint may be on its way, in an executor or in a thread of its own."""
    if executors := sys.modules.get("concurrent.futures.thread"):
        executors._python_exit()
    for thread in set(threading.enumerate()) - lasting_threads:
        if not thread.daemon:
            thread.join()


def await_funnel(control: Control) -> None:
    """Funnel kills the job, once its files are at rest."""
    while not control.funnel_has_gone():
        time.sleep(0.2)
    shutil.rmtree(control.folder, ignore_errors=True)


def stop(
    control: Control, rank: int, iterators: Iterable[Any], lasting_threads: set[threading.Thread]
) -> NoReturn:
    control.post("stopping")
    with suppress(Exception):
        # A worker sends its last samples as it ends, and may be writing a cache.
        for iterator in iterators:
            iterator._shutdown_workers()
        if control.plan["in_place"]:
            finish_background_work(lasting_threads)
        sys.stdout.flush()
        sys.stderr.flush()
    control.post(f"stopped-{rank}")
    await_funnel(control)
    # A shell script that started the job must not go on to its next command.
    os.killpg(0, signal.SIGKILL)
    os._exit(1)
