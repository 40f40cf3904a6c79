"""fastai, which twice touches an image's pixels without need, on the way to its resize."""

from __future__ import annotations

from typing import Any

from ...patching import replace
from .. import SWITCH, is_from


def install_loading(core: Any) -> None:
    def wrap(original: Any) -> Any:
        def load_image(fn: Any, mode: Any = None) -> Any:
            if SWITCH.is_on and mode == "RGB":
                return core.Image.open(fn).convert(mode)
            return original(fn, mode)

        return load_image

    if is_from(core.load_image, "fastai"):
        replace(core, "load_image", wrap)


def install_padding(augment: Any) -> None:
    from .. import pending

    def wrap(original: Any) -> Any:
        def pad(image: Any, padding: Any, *arguments: Any, **keys: Any) -> Any:
            is_none = isinstance(padding, tuple) and padding == (0, 0, 0, 0)
            if not (is_none and (recipe := pending.rgb_recipe_of(image))):
                return original(image, padding, *arguments, **keys)
            same = pending.derived(image, recipe)
            same.info = {}
            return same

        return pad

    if is_from(augment.tvpad, "torchvision"):
        replace(augment, "tvpad", wrap)
        # So that pickle finds it by this name.
        augment.tvpad.__module__, augment.tvpad.__qualname__ = augment.__name__, "tvpad"


PATCHES = {"fastai.vision.core": install_loading, "fastai.vision.augment": install_padding}
