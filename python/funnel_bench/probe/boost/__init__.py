"""Gives a job Funnel's decoder in place of Pillow's or OpenCV's, with no edit.

An image is not decoded when the job asks, but keeps a recipe of its crops, resize and flips.
The job's own transforms still choose those, so they draw the random numbers that they always did.
The first use of the pixels then has them made in one pass.

Every Python of the job runs this file as it starts, so the rest is imported when needed. The
patches are never undone, since images outlive them. They do nothing while it is switched off.
"""

from __future__ import annotations

import os

from ..patching import ImportHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from ..patching import Patches

# Each has a file in libraries/, with PATCHES: by a module's name, a function that changes it.
PACKAGES = ("PIL", "cv2", "fastai", "torch", "torchvision", "transformers")


class Switch:
    is_on = scaled = checks_all = False
    # Crops and resizes only, which is what an explicit transform's image() replaces.
    is_for_images_only = False
    # The file to count in, if any.
    tally = ""
    hook: ImportHook | None = None


SWITCH = Switch()
# Patches that wait, so that a job with no JPEGs does not pay for them on every call.
AT_NEXT_JPEG: list[Callable[[], object]] = []


def patches_for(package: str) -> Patches:
    from contextlib import suppress
    from importlib import import_module

    def guarded(patch: Callable[[Any], object]) -> Callable[[Any], None]:
        def run(module: Any) -> None:
            # A version that lacks what is to be replaced runs as it is.
            with suppress(AttributeError, ImportError):
                patch(module)

        return run

    patches = import_module(f"{__name__}.libraries.{package.lower()}").PATCHES
    return {name: guarded(patch) for name, patch in patches.items()}


def start(variables: Mapping[str, str] = os.environ) -> None:
    SWITCH.tally = variables.get("FUNNEL_BOOST_TALLY", "")
    SWITCH.scaled = bool(variables.get("FUNNEL_BOOST_SCALED"))
    SWITCH.checks_all = bool(variables.get("FUNNEL_BOOST_CHECK"))
    SWITCH.hook = SWITCH.hook or ImportHook({}, PACKAGES, patches_for)
    SWITCH.is_on = True


class Running:
    """Switches it on inside a with statement."""

    def __init__(self, variables: Mapping[str, str], is_for_images_only: bool = False) -> None:
        self.variables, self.is_for_images_only = variables, is_for_images_only

    def __enter__(self) -> None:
        self.before = {"is_on": False, "is_for_images_only": False, **vars(SWITCH)}
        SWITCH.is_for_images_only = self.is_for_images_only
        start(self.variables)

    def __exit__(self, *_: object) -> None:
        vars(SWITCH).update(self.before, hook=SWITCH.hook)


def is_from(function: Any, *packages: str) -> bool:
    """False once the job has patched it, even with functools.wraps."""
    return getattr(function, "__globals__", {}).get("__name__", "").partition(".")[0] in packages
