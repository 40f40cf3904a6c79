"""Changes the job's libraries, from the moment that it imports them."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def replace(owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    from functools import wraps

    original = getattr(owner, name)
    setattr(owner, name, wraps(original)(wrap(original)))


class ImportHook:
    """A finder that lets the others find a module, and then patches it once it has run."""

    def __init__(self, patches: dict[str, Callable[[Any], object]]) -> None:
        self.patches = patches
        for name in patches.keys() & sys.modules.keys():
            patches[name](sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.patches:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path) for finder in later if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if not hasattr(getattr(spec, "loader", None), "exec_module"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            if module.__name__ == name:
                self.patches[name](module)

        spec.loader.exec_module = execute_and_patch
        return spec
