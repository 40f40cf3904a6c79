"""Finds the slowest stage of a machine-learning pipeline: a thin layer over the program, funnel."""

from .boosting import Boost, boost
from .commands import advise, compare, run
from .program import BadInput, Failed, FunnelError, Unavailable
from .results import Comparison, Diagnosis, Record, Result, load
from .transform import DecodeCenterCrop, DecodeRandomCrop
from .watching import step, watch

__all__ = [
    "BadInput",
    "Boost",
    "Comparison",
    "DecodeCenterCrop",
    "DecodeRandomCrop",
    "Diagnosis",
    "Failed",
    "FunnelError",
    "Record",
    "Result",
    "Unavailable",
    "advise",
    "boost",
    "compare",
    "load",
    "run",
    "step",
    "watch",
]
