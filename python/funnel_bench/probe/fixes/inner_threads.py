"""One thread for each library's pool, so that the pools leave the cores to the workers."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .proposal import NOTABLE_SHARE, Job, NotTried, Proposal, Settings

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

RANK = 25
KEY = "OMP_NUM_THREADS"
VARIABLES = (
    KEY,
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",
)
# Builds of OpenBLAS give their functions different names.
BLAS_FUNCTIONS = [
    f"{prefix}openblas_%s_num_threads{suffix}"
    for prefix in ("", "scipy_")
    for suffix in ("", "64_")
]


def has_pools(job: Job) -> bool:
    """Then the CPU time passes the wall time, or more threads want a core than there are."""
    in_loader = job.loader_cpu + job.loader_queued > 1.1 * job.loader_seconds
    return os.environ.get(KEY) != "1" and (in_loader or job.step_cpu > 1.2 * job.step_seconds)


def proposal() -> Proposal:
    code = "export " + " ".join(f"{name}=1" for name in VARIABLES)
    settings = dict.fromkeys(VARIABLES, 1)
    return Proposal("Give each process one inner thread", code, settings, needs_step=True)


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("num_workers")
    job.need_workers()
    if not (has_pools(job) and (job.cores_are_full or job.data_wait >= NOTABLE_SHARE)):
        raise NotTried("No thread pool competes with the workers for the cores.")
    yield proposal()


def pools() -> Iterator[tuple[Callable[[], int], Callable[[int], object]]]:
    """Those that have read the variables already: how to get and to set each one's size."""
    if torch := sys.modules.get("torch"):
        yield torch.get_num_threads, torch.set_num_threads
    if opencv := sys.modules.get("cv2"):
        yield opencv.getNumThreads, opencv.setNumThreads
    mapped = os.fsdecode(Path("/proc/self/maps").read_bytes())
    for file in set(re.findall(r" (/.*/lib[^/\s]*openblas[^/\s]*)$", mapped, re.MULTILINE)):
        library = ctypes.CDLL(file)
        for name in BLAS_FUNCTIONS:
            if hasattr(library, name % "set"):
                yield library[name % "get"], library[name % "set"]


@contextmanager
def applied(settings: Settings, dataset: Any) -> Iterator[None]:
    with ExitStack() as stack:
        for name in VARIABLES:
            if name in os.environ:
                stack.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                stack.callback(os.environ.pop, name, None)
            os.environ[name] = "1"
        for size, resize in list(pools()):
            stack.callback(resize, size())
            resize(1)
        yield
