"""The part of boost that an edit gives: an explicit transform that decodes, crops and resizes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..boost import Running
from ._explicit import explicit_transform
from .boost import need_costly_decoding
from .proposal import Job, NotTried, Proposal, Settings

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 60
KEY = "native_decode"


def applied(settings: Settings, dataset: Any) -> Running:
    return Running({}, is_for_images_only=True)


def propose(job: Job) -> Iterator[Proposal]:
    need_costly_decoding(job, "PIL")
    if not (edit := explicit_transform(job.source)):
        raise NotTried(
            "The dataset has no transform that begins with RandomResizedCrop, or with Resize and "
            "CenterCrop."
        )
    yield Proposal(
        "Decode only each JPEG's crop, with Funnel's decoder",
        edit,
        {KEY: "true"},
        "The crops stay the same, and the pixels differ only by rounding. It needs Funnel's wheel.",
        "pixels",
    )
