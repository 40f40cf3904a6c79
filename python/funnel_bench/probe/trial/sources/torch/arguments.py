"""Notes where each DataLoader is made, and gives it those of --threads and --batch-size."""

from __future__ import annotations

import inspect
import sys
import traceback
from typing import Any, NamedTuple

from .... import loops, sharding, stacks
from ....batches import is_in_loader
from ....patching import replace
from ... import stopping
from ...control import CONTROL

NEED_WORKERS = ("prefetch_factor", "persistent_workers", "multiprocessing_context", "timeout")
UNSHARDED = (
    "Every worker gives the same stream, so an added one would repeat the same items. Give each "
    "worker its own share first, by get_worker_info()."
)


class Origin(NamedTuple):
    # The user's FILE:LINE, and the package that makes the loader there, if one does.
    line: str = ""
    library: str = ""


# By the dataset's id. Accelerate and Lightning make the user's loader again.
USERS_OWN: dict[int, Origin] = {}
CHANGED_AT: dict[str, None] = {}


def origin_of(dataset: Any) -> Origin:
    line = next(iter(stacks.users_lines()), "")
    packages = []
    for frame in stacks.callers():
        if stacks.is_users(frame):
            break
        packages.append(stacks.module_of(frame).partition(".")[0])
    if not packages:
        USERS_OWN[id(dataset)] = Origin(line)
    library = next((one for one in packages if one in loops.OPTIONS), packages and packages[0])
    return USERS_OWN.get(id(dataset)) or Origin(line, library or "")


def change(call: inspect.BoundArguments) -> None:
    data, given = sys.modules["torch"].utils.data, call.arguments
    for name, value in CONTROL.plan["arguments"].items():
        if name != "batch_size" or (given[name] is not None and given["batch_sampler"] is None):
            given[name] = value
        elif type(given["batch_sampler"]) is data.BatchSampler:
            given["batch_sampler"].batch_size = value
    if given["num_workers"] == 0:
        given.update({name: call.signature.parameters[name].default for name in NEED_WORKERS})


def wrap_init(original: Any) -> Any:
    signature = inspect.signature(original)

    def __init__(loader: Any, *arguments: Any, **keys: Any) -> None:
        call = signature.bind(loader, *arguments, **keys)
        call.apply_defaults()
        origin, workers = origin_of(call.arguments["dataset"]), call.arguments["num_workers"]
        is_changed = bool(CONTROL.plan["arguments"]) and not is_in_loader()
        if is_changed:
            change(call)
            CHANGED_AT[origin.line] = None
        original(*call.args, **call.kwargs)
        loader._funnel_origin = tuple(origin)
        is_stream = isinstance(loader.dataset, sys.modules["torch"].utils.data.IterableDataset)
        loader._funnel_may_repeat = is_stream and loader.num_workers > max(workers, 1)

    return __init__


def guarded(original: Any) -> Any:
    """A fault may be the changed argument's, and must not set off the script's own handlers."""

    def call(owner: Any) -> Any:
        try:
            if vars(owner).pop("_funnel_may_repeat", False) and sharding.is_unsharded(owner):
                stopping.stop(UNSHARDED)
            return original(owner)
        except StopIteration:
            raise
        except Exception:
            if sys.modules["torch"].utils.data.get_worker_info():
                raise
            traceback.print_exc()
            stopping.stop("The loader failed with this setting.")

    return call


def install(module: Any) -> None:
    replace(module.DataLoader, "__init__", wrap_init)
    if CONTROL.plan["arguments"]:
        replace(module.DataLoader, "__iter__", guarded)
        replace(module._BaseDataLoaderIter, "__next__", guarded)
