"""What a fix is told of the job, and what it answers."""

from __future__ import annotations

import math
import random
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Dict

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..trial.models.model import Model
    from ..trial.models.search import ModelSearch
    from ..trial.sources.base import Source

# As they would be typed, or as numbers.
Settings = Dict[str, Any]

# A loop that loses less than this has no more to gain than a trial could show.
NOTABLE_SHARE = 0.05
SAMPLE_ITEMS = 64
# With more, the step calls a model's layers one by one.
MOST_MODELS = 6
# While a fix has files read from elsewhere: gives the path to read in place of one.
REDIRECTS: list[Callable[[str], str]] = []


class NotTried(Exception):
    """Its text tells the user why."""

    is_fault = False


class Unsafe(NotTried):
    """It might well be faster, but would change the items. The user must hear of that."""

    is_fault = True


@dataclass
class Proposal:
    # The start of a sentence, and the edit.
    action: str
    code: str
    settings: Settings
    remark: str = ""
    # "pixels" or "numbers", if the model would see other data or compute otherwise.
    changes: str = ""
    # Whether it changes the step too, so that a stand-in for that cannot show its gain.
    needs_step: bool = False
    # Whether its first steps go to torch.compile.
    compiles: bool = False

    def plus(self, other: Proposal, joint: str) -> Proposal:
        return Proposal(
            self.action + joint,
            f"{self.code}\n{other.code}",
            {**self.settings, **other.settings},
            f"{self.remark} {other.remark}".strip(),
            self.changes or other.changes,
            self.needs_step or other.needs_step,
        )


@dataclass
class Job:
    """As it was measured. Times are for one batch. See experiment/advice/job_facts.cpp."""

    source: Source
    search: ModelSearch
    in_place: bool
    is_step_emulated: bool
    # The path of funnel itself.
    program: str
    # For this rank.
    cores: float
    available_bytes: float
    cores_are_full: bool
    has_gpu: bool
    seconds_per_step: float
    # Shares of the loop's time.
    data_wait: float
    between_epochs: float
    opening_and_closing: float
    # Of one worker.
    loader_seconds: float
    loader_cpu: float
    loader_asleep: float
    loader_queued: float
    step_seconds: float
    step_cpu: float
    worker_bytes: float
    batch_bytes: float
    batch_items: float
    # The longer side of the batches' images, or zero.
    image_side: int
    # By package, its share of the loader's time.
    libraries: dict[str, float] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)

    @property
    def workers(self) -> int:
        return self.source.workers or 0

    @property
    def loader_sleeps(self) -> bool:
        return self.loader_asleep > 0.3 * self.loader_seconds

    def need_data_wait(self) -> None:
        if self.data_wait < NOTABLE_SHARE:
            raise NotTried("The loop hardly waits for data.")

    def need_costly_loader(self) -> None:
        """On full cores, it costs the step time although the loop never waits."""
        if not (self.cores_are_full and self.loader_cpu > 0.25 * self.step_cpu):
            self.need_data_wait()

    def need_workers(self) -> None:
        if not self.workers:
            raise NotTried("There are no workers.")

    def need_costly_epoch_ends(self) -> None:
        if self.opening_and_closing < NOTABLE_SHARE:
            raise NotTried(
                "Starting and ending epochs took under 5% of the time that was measured."
            )

    def why_leave_model(self) -> str:
        """Nothing, if the step's models are worth looking for."""
        if self.is_step_emulated:
            return "The step is emulated."
        if self.step_seconds < 0.5 * self.seconds_per_step:
            return "The step takes under half of the loop's time."
        return "With --in-place, the job would keep what the trial computed." * self.in_place

    def need_models(self) -> list[Model]:
        if reason := self.why_leave_model():
            raise NotTried(reason)
        if not 0 < len(self.search.models) <= MOST_MODELS:
            raise NotTried("Funnel saw no call of a whole PyTorch model in the step.")
        # A GPU's work does not show in the time of the calls.
        if not self.has_gpu and self.search.cpu_seconds < 2 * NOTABLE_SHARE * self.step_seconds:
            raise NotTried("The model computes for under a tenth of the step.")
        return self.search.models

    def for_model(self, action: str, code: str, settings: Settings, remark: str = "") -> Proposal:
        compiles = self.search.job_compiles
        return Proposal(action, code, settings, remark, "numbers", True, compiles)

    def with_workers(self, count: int) -> Proposal:
        return Proposal(
            f"Use {count} worker{'s' * (count > 1)} in place of {self.workers}",
            self.source.edit("num_workers", count),
            {"num_workers": count},
        )

    def loaders_needed(self) -> float:
        """How many batches must be in the making to keep up with the step, or to fill the cores."""
        period = max(self.step_seconds, (self.loader_cpu + self.step_cpu) / self.cores, 1e-6)
        return (self.loader_cpu + self.loader_asleep) / period

    @property
    def whole_cores(self) -> int:
        return math.ceil(self.cores)


def innermost(dataset: Any) -> Any:
    data = sys.modules.get("torch.utils.data")
    while data and isinstance(dataset, data.Subset):
        dataset = dataset.dataset
    return dataset


def transforms_of(dataset: Any) -> list[Any]:
    """What it holds that can be called, and what its __getitem__ names in its module."""
    dataset = innermost(dataset)
    method = getattr(type(dataset), "__getitem__", None)
    names = getattr(getattr(method, "__code__", None), "co_names", ())
    named = [getattr(method, "__globals__", {}).get(name) for name in names]
    return list(filter(callable, [*getattr(dataset, "__dict__", {}).values(), *named]))


def place_of(line: str) -> str:
    return f"{line.rpartition('/')[2]}: " if line else ""


def once_for_each(models: list[Model], method: str) -> str:
    return "\n".join(
        f"{model.name}.{method}  # once, before the loop"
        + f" ({model.called_at.rpartition('/')[2]} calls it)" * bool(model.called_at)
        for model in models
    )


def sample_indexes(length: int) -> list[int]:
    """The same in every start."""
    return random.Random(0).sample(range(length), min(length, SAMPLE_ITEMS))
