"""One file for each fix, named after its id.

A file has propose, which yields the forms of the fix that are worth trying, the simplest first, or
raises NotTried. Among fixes that gain alike, the one with the lowest RANK is recommended. If the
loader does not take its settings by itself, it has a KEY among them, and applied. ON_A_SAMPLE says
that it is tried on a few items only, and SPANS_EPOCHS that it must be timed over whole epochs.
A fix for the model has a KEY, and on_model in place of applied.
"""

from __future__ import annotations

import dataclasses
import traceback
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..batches import LOADER_KEY, process_config
from .proposal import Job, NotTried, Proposal, Settings

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..trial.models.search import ModelSearch
    from ..trial.sources.base import Source

# A worker that is spawned finds the settings there, after the key of the loop that they are for.
# One that is forked has them IN_FORCE.
SETTINGS_KEY = "funnel_settings"
IN_FORCE: list[Settings] = []


@lru_cache(maxsize=None)
def all_fixes() -> list[Any]:
    names = {file.stem for file in Path(__file__).parent.glob("[!_]*.py")} - {"proposal"}
    modules = (import_module(f"{__name__}.{name}") for name in names)
    return sorted(modules, key=lambda module: module.RANK)


def those_in(settings: Settings) -> list[Any]:
    return [fix for fix in all_fixes() if getattr(fix, "KEY", None) in settings] if settings else []


def needs_sample(settings: Settings) -> bool:
    return any(hasattr(fix, "ON_A_SAMPLE") for fix in those_in(settings))


def spans_epochs(settings: Settings) -> bool:
    return any(hasattr(fix, "SPANS_EPOCHS") for fix in those_in(settings))


def on_model(settings: Settings) -> list[Any]:
    return [fix for fix in those_in(settings) if hasattr(fix, "on_model")]


def job_of(source: Source, search: ModelSearch, facts: dict[str, Any]) -> Job:
    names = {one.name for one in dataclasses.fields(Job)}
    return Job(source, search, **{name: facts[name] for name in names & facts.keys()})


@contextmanager
def applied(settings: Settings, dataset: Any) -> Iterator[None]:
    with ExitStack() as stack:
        IN_FORCE.append(settings)
        stack.callback(IN_FORCE.pop)
        process_config()[SETTINGS_KEY] = process_config().get(LOADER_KEY), settings
        stack.callback(process_config().pop, SETTINGS_KEY, None)
        for fix in those_in(settings):
            if hasattr(fix, "applied"):
                stack.enter_context(fix.applied(settings, dataset))
        yield


def as_reply(name: str, proposal: Proposal, source: Source, in_place: bool) -> dict[str, Any]:
    settings = proposal.settings
    # A job that keeps its checkpoints must train on just what it would have had.
    is_other_data = (
        proposal.changes
        or needs_sample(settings)
        or spans_epochs(settings)
        or not source.keeps_order
    )
    changes_model = bool(on_model(settings))
    can_feed_loop = source.can_feed_loop and not (in_place and is_other_data)
    return {
        **dataclasses.asdict(proposal),
        "id": name,
        "settings": {key: str(value) for key, value in settings.items()},
        "changes_model": changes_model,
        "can_feed_loop": can_feed_loop or changes_model,
    }


def proposals(job: Job) -> dict[str, Any]:
    ideas, not_tried = [], []
    for fix in all_fixes():
        name = fix.__name__.rpartition(".")[2]
        try:
            forms = list(fix.propose(job))
            ideas += [as_reply(name, form, job.source, job.in_place) for form in forms]
        except NotTried as reason:
            not_tried.append({"id": name, "message": str(reason), "is_fault": reason.is_fault})
        except Exception as error:
            traceback.print_exc()
            message = f"Getting it ready raised {type(error).__name__}."
            not_tried.append({"id": name, "message": message, "is_fault": True})
    return {"ideas": ideas, "not_tried": not_tried}
