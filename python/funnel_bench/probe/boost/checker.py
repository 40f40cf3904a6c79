"""Makes some items both ways, and switches off a replacement that gives something else."""

from __future__ import annotations

import math
import os
import sys
from collections import Counter
from typing import Any

from . import SWITCH, tally

FIRST_ITEMS, THEN_ONE_IN = 4, 1000
LEAST_DECIBELS, LEAST_DECIBELS_SCALED = 50, 34
SWITCHED_OFF = "it was switched off after a mismatch"
OFF: set[str] = set()
MADE: Counter[str] = Counter()
os.register_at_fork(after_in_child=MADE.clear)


def is_due(what: str) -> bool:
    MADE[what] = made = MADE[what] + 1
    return made <= FIRST_ITEMS or made % THEN_ONE_IN == 0 or SWITCH.checks_all


def has_passed(what: str) -> bool:
    return MADE[what] >= FIRST_ITEMS and what not in OFF


def form_of(item: Any) -> dict[str, Any]:
    strides = item.stride() if hasattr(item, "stride") else item.strides
    return {"type": type(item), "dtype": item.dtype, "shape": item.shape, "strides": strides}


def difference(ours: Any, theirs: Any, level: Any) -> str:
    """Of two arrays or tensors, in which one of the 256 levels of a pixel is this large."""
    import numpy

    for name, value in form_of(ours).items():
        if value != form_of(theirs)[name]:
            return f"an item's {name} was {value}, and not {form_of(theirs)[name]}"
    ours, theirs = numpy.asarray(ours), numpy.asarray(theirs)
    if numpy.array_equal(ours, theirs):
        return ""
    levels = numpy.abs(ours.astype("float32") - theirs) / level
    decibels = 10 * math.log10(255**2 / max(float((levels * levels).mean()), 1e-12))
    least = LEAST_DECIBELS_SCALED if SWITCH.scaled else LEAST_DECIBELS
    if levels.max() < 1.01 or decibels >= least:
        return ""
    return f"an item's pixels were at {decibels:.0f} dB of the original's, under {least}"


def agrees(what: str, ours: Any, theirs: Any, level: Any = 1) -> bool:
    mismatch = difference(ours, theirs, level)
    if mismatch:
        OFF.add(what)
        if sys.stderr and not tally.has_any("mismatch", what):
            print(f"funnel: switched off {what}: {mismatch}.", file=sys.stderr, flush=True)
        tally.count("mismatch", what, mismatch)
    return not mismatch
