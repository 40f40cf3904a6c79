"""Changes the job's libraries, from the moment that it imports them."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    # By a module's name, what to do with it once it has run.
    Patches = dict[str, Callable[[Any], object]]

UNDO: list[Callable[[], object]] = []


def replace(owner: Any, name: str, wrap: Callable[[Any], Any]) -> Callable[[], None]:
    """Gives a function that undoes it."""
    from functools import wraps

    original, is_own = getattr(owner, name), name in vars(owner)
    wrapper: Any = wraps(original)(wrap(original))
    if isinstance(owner, type):
        # So that cloudpickle finds it by its name, and does not save the probe along with it.
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__qualname__}.{name}"
    setattr(owner, name, wrapper)

    def undo() -> None:
        # Someone else's wrapper around ours must stay.
        if vars(owner).get(name) is wrapper:
            setattr(owner, name, original) if is_own else delattr(owner, name)

    UNDO.append(undo)
    return undo


def has_instances(*kinds: type) -> bool:
    import gc

    # Not isinstance, which would run the code of a proxy.
    return any(issubclass(type(one), kinds) for one in gc.get_objects())


def undo_all() -> None:
    while UNDO:
        UNDO.pop()()


class ImportHook:
    """A finder that lets the others find a module, and then patches it once it has run."""

    def __init__(
        self,
        patches: Patches,
        packages: Iterable[str] = (),
        patches_for: Callable[[str], Patches] = lambda _: {},
    ) -> None:
        """The patches for each of the packages are asked for when the job imports it."""
        self.patches: Patches = {}
        self.packages, self.patches_for = set(packages), patches_for
        self.add(patches)
        for package in self.packages & sys.modules.keys():
            self.add_package(package)
        sys.meta_path.insert(0, self)

    def add(self, patches: Patches) -> None:
        self.patches.update(patches)
        for name, patch in patches.items():
            if name in sys.modules:
                patch(sys.modules[name])

    def add_package(self, name: str) -> None:
        if name in self.packages:
            self.packages.discard(name)
            self.add(self.patches_for(name))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        self.add_package(name)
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
