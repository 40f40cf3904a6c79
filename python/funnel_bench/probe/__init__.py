"""Observes a Python job from inside, and sends figures to funnel, which does all the analysis.

It uses only the standard library. It records names, times and sizes, and never a value.
"""

from __future__ import annotations

import atexit
import os
import sys
import warnings

from . import hooks
from .recorder import Recorder
from .sampler import Sampler


def start() -> None:
    recorder = Recorder(os.environ["FUNNEL_PROBE_SOCKET"])
    sampler = Sampler(recorder)

    def restart_in_child() -> None:
        recorder.reset()
        sampler.start()

    # The sampler holds no lock, so a fork is as safe as it was without it.
    warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
    sys.meta_path.insert(0, hooks.ImportHook(recorder, sampler.stop))
    os.register_at_fork(after_in_child=restart_in_child)
    atexit.register(sampler.stop)
    sampler.start()
