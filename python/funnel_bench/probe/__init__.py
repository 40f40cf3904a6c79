"""Observes a Python job from inside, and sends figures to funnel, which does all the analysis.

It uses only the standard library. It records names, times and sizes, and never a value.
"""

from __future__ import annotations

import atexit
import os
import sys
import warnings

from . import hooks, stacks
from .patching import ImportHook
from .recorder import Recorder
from .sampler import Sampler


def start() -> tuple[ImportHook, hooks.LoaderHooks, Sampler]:
    recorder = Recorder(os.environ["FUNNEL_PROBE_SOCKET"])
    sampler = Sampler(recorder)

    def restart_in_child() -> None:
        recorder.reset()
        sampler.start()

    # The sampler holds no lock, so a fork is as safe as it was without it.
    warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
    loaders = hooks.LoaderHooks(recorder, sampler.stop)
    finder = ImportHook({hooks.MODULE: lambda module: loaders.safely(loaders.install, module)})
    os.register_at_fork(after_in_child=restart_in_child)
    atexit.register(sampler.stop)
    sampler.start()
    return finder, loaders, sampler


class Running:
    """Has the probe run inside a with statement, and then leaves PyTorch as it was."""

    def __init__(self, file_names: dict[str, str]) -> None:
        stacks.FILE_NAMES.update(file_names)

    def __enter__(self) -> None:
        self.switch_seconds = sys.getswitchinterval()
        self.finder, self.loaders, self.sampler = start()

    def __exit__(self, *_: object) -> None:
        self.sampler.stop()
        self.sampler.recorder.is_on = False
        self.loaders.uninstall()
        sys.meta_path.remove(self.finder)
        atexit.unregister(self.sampler.stop)
        sys.setswitchinterval(self.switch_seconds)
