"""Marks a job's batches and steps from inside, for funnel, which does all the analysis.

It has no thread, and uses only the standard library. It records names, times and sizes, and never a
value. Every Python of the job runs this file as it starts, so the rest is imported when needed.
"""

from __future__ import annotations

import os
import sys

from . import patching

is_running = False


def allow_reader(pid: str) -> None:
    """Under Yama, only an ancestor may read a process unless it is named."""
    import ctypes

    pr_set_ptracer = 0x59616D61
    ctypes.CDLL(None).prctl(pr_set_ptracer, ctypes.c_ulong(int(pid)), 0, 0, 0)


def start() -> patching.ImportHook:
    global is_running
    from . import cycles

    is_running = True
    cycles.install()
    if reader := os.environ.get("FUNNEL_PROBE_READER"):
        allow_reader(reader)
        os.register_at_fork(after_in_child=lambda: allow_reader(reader) if is_running else None)
    # Each file there is named after the package that it adapts.
    files = os.listdir(__path__[0] + "/frameworks")  # noqa: PTH208
    packages = {file.partition(".")[0] for file in files if file[0] != "_"}
    return patching.ImportHook({}, packages, adapter_for)


def adapter_for(package: str) -> patching.Patches:
    from . import frameworks

    patches = frameworks.patches_for(package)
    # Nearly every Python imports threading, and most of them never train.
    if "FUNNEL_PROBE_TRIAL" in os.environ and package != "threading":
        from . import trial

        return trial.with_own_patches(package, patches)
    return patches


def step(items: int) -> None:
    if is_running:
        from . import steps

        if "FUNNEL_PROBE_TRIAL" in os.environ:
            from . import trial

            trial.start()
        steps.mark_by_hand(items)


class Running:
    """Has the probe run inside a with statement, and then leaves the libraries as they were."""

    def __init__(self, file_names: dict[str, str]) -> None:
        self.file_names = file_names

    def __enter__(self) -> None:
        from .recorder import RECORDER
        from .steps import MARKS

        RECORDER.reset()
        MARKS.forget()
        RECORDER.note("files", self.file_names)
        self.finder = start()

    def __exit__(self, *_: object) -> None:
        global is_running
        from .recorder import RECORDER

        RECORDER.send()
        RECORDER.is_on = is_running = False
        sys.meta_path.remove(self.finder)
        patching.undo_all()
