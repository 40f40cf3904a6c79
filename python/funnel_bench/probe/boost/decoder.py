"""Funnel's decoder, as the job sees it."""

from __future__ import annotations

import sys
from functools import lru_cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from . import SWITCH, checker, tally

# Larger files and pictures are rare, and not worth the memory.
MOST_BYTES, MOST_SIDE = 1 << 26, 16383


class Declined(Exception):
    """Its text says why an image takes the original path."""


@lru_cache(maxsize=None)
def package() -> Any:
    """It lies beside the probe, in a folder that is not on the job's path."""
    if "funnel_transform" not in sys.modules:
        file = Path(__file__).parents[2] / "funnel_transform/__init__.py"
        spec = spec_from_file_location("funnel_transform", file)
        assert spec and spec.loader
        module = sys.modules["funnel_transform"] = module_from_spec(spec)
        spec.loader.exec_module(module)
    return sys.modules["funnel_transform"]


@lru_cache(maxsize=None)
def native() -> Any:
    """The module, or else the reason why there is none."""
    try:
        package()
        module = import_module("funnel_transform.native")
        module.header_of(b"")
    except (ImportError, OSError) as error:
        return f"Funnel's decoder did not load: {error}"
    return module


def header_of(content: bytes) -> Any:
    """Only of a file that is sure to decode: a job may count on catching a bad one right here."""
    module = native()
    if isinstance(module, str):
        raise Declined(module)
    if len(content) > MOST_BYTES:
        raise Declined("the file is too large")
    if not (header := module.header_of(content)):
        raise Declined("the JPEG is damaged, or of a rare kind")
    if max(header.width, header.height) > MOST_SIDE:
        raise Declined("the picture is too large")
    return header


def decode(what: str, content: bytes, geometry: Any, out: Any, **options: Any) -> None:
    if what in checker.OFF:
        raise Declined(checker.SWITCHED_OFF)
    if not native().decode(content, geometry, out, scaled=SWITCH.scaled, **options):
        raise Declined("the JPEG is damaged, or of a rare kind")


def fast_or_original(
    what: str, fast: Any, original: Any, level: Any = 1, counts: bool = True
) -> Any:
    """Gives what the function `fast` makes, unless that is declined or fails its check."""
    try:
        item, reason = fast(), ""
    except Declined as declined:
        item, reason = None, str(declined)
    if reason:
        tally.count("fell_back", what, reason, counts)
        return original()
    if checker.is_due(what):
        theirs = original()
        tally.count("checked", what, "", counts)
        if not checker.agrees(what, item, theirs, level):
            tally.count("fell_back", what, checker.SWITCHED_OFF, counts)
            return theirs
    tally.count("fast", what, "", counts)
    return item
