"""funnel boost, with the code that the command runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..boost import SWITCH, Running
from ._explicit import explicit_transform
from .proposal import Job, NotTried, Proposal, Settings

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 55
KEY = "boost"


def applied(settings: Settings, dataset: Any) -> Running:
    return Running({})


def need_costly_decoding(job: Job, *packages: str) -> None:
    job.source.need("transform")
    job.need_costly_loader()
    if SWITCH.tally:
        raise NotTried("The job is boosted already.")
    if sum(job.libraries.get(package, 0) for package in packages) < 0.2:
        raise NotTried("Little of the loader's time goes to decoding images.")


def propose(job: Job) -> Iterator[Proposal]:
    need_costly_decoding(job, "PIL", "cv2")
    code = "funnel boost -- COMMAND  # your command as it is; in a notebook, funnel_bench.boost()"
    if edit := explicit_transform(job.source):
        code += f"\n# If you prefer an edit, this has part of the gain:\n# {edit}"
    yield Proposal(
        "Run it under funnel boost",
        code,
        {KEY: "true"},
        "The order and the crops stay the same, and the pixels differ only by rounding.",
        "pixels",
    )
