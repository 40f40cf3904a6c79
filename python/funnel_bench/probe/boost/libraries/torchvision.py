"""torchvision's Compose, of v1 and v2, which timm uses too. Only it sees what comes next."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

from ...patching import replace
from .. import AT_NEXT_JPEG, SWITCH, is_from


def install(method: str, module: Any) -> None:
    from .. import conversion

    def wrap(original: Any) -> Any:
        def run(compose: Any, /, *inputs: Any, **keys: Any) -> Any:
            if SWITCH.is_on and not SWITCH.is_for_images_only and len(inputs) == 1 and not keys:
                steps = compose.transforms
                if type(steps) in (list, tuple) and steps and conversion.is_for(inputs[0]):
                    return conversion.run(steps, inputs[0], sys._getframe().f_back)
            return original(compose, *inputs, **keys)

        return run

    def patch() -> None:
        if is_from(getattr(module.Compose, method), "torchvision"):
            replace(module.Compose, method, wrap)

    AT_NEXT_JPEG.append(patch)


PATCHES = {
    "torchvision.transforms.transforms": partial(install, "__call__"),
    "torchvision.transforms.v2._container": partial(install, "forward"),
}
