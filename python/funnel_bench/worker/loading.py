"""Imports the user's file, and finds out how to call what it names."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import BadInput, users_traceback


def import_file(file: Path) -> ModuleType:
    """As `python FILE` would find its neighbours, but not as __main__."""
    sys.argv = [str(file)]
    sys.path.insert(0, str(file.parent))
    names = [file.stem]
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        names.insert(0, folder.name)
        folder = folder.parent
    if len(names) > 1 and file.stem.isidentifier():
        # Relative imports work only inside a package.
        sys.path[0] = str(folder)
        sys.path.append(str(file.parent))
        return importlib.import_module(".".join(names))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if spec is None or spec.loader is None:
        raise BadInput(f"{file} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return module


def load(file: Path, name: str) -> Any:
    try:
        found: Any = import_file(file)
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot import {file}\n{users_traceback(error)}") from None
    for attribute in name.split("."):
        if not hasattr(found, attribute):
            close = difflib.get_close_matches(attribute, dir(found), 1)
            hint = f' Did you mean "{close[0]}"?' if close else ""
            raise BadInput(f'{file} has no "{name}".{hint}')
        found = getattr(found, attribute)
    return found


class Signature:
    """Of a function that gets some values by position, and the config's arguments by name."""

    def __init__(self, function: Any, label: str, arguments: dict[str, Any], size: int) -> None:
        if not callable(function):
            raise BadInput(f"{label} is a {type(function).__name__}, which cannot be called")
        self._label = label
        self._signature: inspect.Signature | None = None
        self.keywords = dict(arguments)
        self.positional: list[inspect.Parameter] = []
        self.parameters: dict[str, inspect.Parameter] = {}
        self.is_open = True
        try:
            # A module's __call__ takes anything.
            self._signature = inspect.signature(getattr(function, "forward", function))
        except (TypeError, ValueError):
            return
        parameters = self.parameters = dict(self._signature.parameters)
        if "image_size" in parameters:
            self.keywords.setdefault("image_size", size)
        self.is_open = any(each.kind is each.VAR_POSITIONAL for each in parameters.values())
        self.positional = [
            each
            for each in parameters.values()
            if each.kind <= each.POSITIONAL_OR_KEYWORD and each.name not in self.keywords
        ]

    def supply(self, keywords: dict[str, Any]) -> None:
        self.keywords.update(keywords)
        self.positional = [each for each in self.positional if each.name not in keywords]

    def require(self, *values: str) -> None:
        try:
            if self._signature is not None:
                self._signature.bind(*values, **self.keywords)
        except TypeError as error:
            given = ", ".join([*values, *(f"{key}=..." for key in self.keywords)])
            raise BadInput(
                f"{self._label} is called with ({given}): {error}. "
                'Check the stage\'s "role" and "arguments".'
            ) from None

    def first_annotation(self) -> str:
        if not self.positional or self.positional[0].annotation is inspect.Parameter.empty:
            return ""
        return str(self.positional[0].annotation)
