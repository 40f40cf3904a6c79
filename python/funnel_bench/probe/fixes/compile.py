"""torch.compile, by way of Module.compile, which keeps the names in a checkpoint."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..frameworks.torch.model import UNDO_CALLS
from ..steps import MARKS
from .proposal import Job, NotTried, Proposal, Settings, once_for_each

if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager

    from ..trial.models.model import Model
    from ..trial.models.search import ModelSearch

RANK = 90
KEY = "compile"


def propose(job: Job) -> Iterator[Proposal]:
    models = job.need_models()
    if job.search.job_compiles:
        raise NotTried("The script uses torch.compile already.")
    code = once_for_each(models, "compile()")
    proposal = job.for_model("Compile the model with torch.compile", code, {KEY: "true"})
    proposal.compiles = True
    yield proposal


def compile_once(model: Model) -> None:
    # The compiler's start takes the probe off the models' calls, which may be the loop's steps.
    kept = [UNDO_CALLS.pop() for _ in UNDO_CALLS[:]] if MARKS.kind == "model" else []
    try:
        with model.calling(model.call):
            model.module.compile()
            model.compiled_call = model.call
    finally:
        UNDO_CALLS.extend(kept)


def on_model(settings: Settings, model: Model, search: ModelSearch) -> AbstractContextManager[None]:
    if not model.compiled_call:
        compile_once(model)
    return model.calling(model.compiled_call)
