"""Finds the user's files that decide what a stage does, so that an edit of one can be noticed."""

from __future__ import annotations

import ast
import builtins
import io
import os
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Of models, and of settings.
ENDINGS = (
    *(".pt", ".pt2", ".pth", ".ckpt", ".safetensors", ".bin", ".onnx", ".engine", ".pb", ".tflite"),
    *(".keras", ".h5", ".gguf", ".model", ".pkl", ".joblib", ".npy", ".npz", ".so"),
    *(".json", ".yaml", ".yml", ".toml", ".ini", ".cfg"),
)
# The list has to fit in one packet.
MOST_BYTES = 40_000
# A dataset may open a file of labels for each item.
MOST_OPENED = 32
INSTALLED = (
    Path(sysconfig.get_path("stdlib")),
    Path(sysconfig.get_path("platstdlib")),
    # Funnel's own packages.
    Path(__file__).parent.parent,
)


def is_users(path: Path) -> bool:
    if {"site-packages", "dist-packages"}.intersection(path.parts):
        return False
    return {path, *path.parents}.isdisjoint(INSTALLED)


def module_files(name: str, folders: list[Path]) -> Iterator[Path]:
    """Where a module and its packages may be. Nothing is imported to find out."""
    for folder in folders:
        for part in filter(None, name.split(".")):
            folder /= part
            yield from (folder / "__init__.py", folder.parent / f"{part}.py")


def named_files(value: Any, folders: list[Path]) -> Iterator[Path]:
    if isinstance(value, (list, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from named_files(each, folders)
    elif isinstance(value, (str, Path)) and str(value).lower().endswith(ENDINGS):
        yield from (folder / value for folder in folders)


def mentioned_in(file: Path, search_path: list[Path]) -> Iterator[Path]:
    """Also what it imports only later, inside a function or in a DataLoader's worker."""
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from module_files(alias.name, search_path)
            elif isinstance(node, ast.ImportFrom):
                folders = list(file.parents)[node.level - 1 :][:1] if node.level else search_path
                for alias in node.names:
                    yield from module_files(f"{node.module or ''}.{alias.name}", folders)
            elif isinstance(node, ast.Call) and "import_module" in ast.dump(node.func):
                for name in node.args[:1]:
                    yield from module_files(str(getattr(name, "value", "")), search_path)
            elif isinstance(node, ast.Constant):
                yield from named_files(node.value, [Path.cwd(), file.parent])


def loaded_files() -> Iterator[Path]:
    for module in list(sys.modules.values()):
        # Not getattr, which would wake a lazy module.
        with suppress(AttributeError):
            names = object.__getattribute__(module, "__dict__")
            if isinstance(file := names.get("__file__"), str) and is_users(Path(file)):
                yield Path(file)
                for name, value in list(names.items()):
                    if not name.startswith("__") and issubclass(type(value), (str, Path)):
                        yield from named_files(value, [Path.cwd()])


@contextmanager
def opened_files() -> Iterator[set[Path]]:
    """For names that are computed. An audit hook could not be removed, and would slow the stage."""
    opened: set[Path] = set()
    began, original = time.time(), builtins.open

    def noting(file: Any, *arguments: Any, **keys: Any) -> Any:
        if len(opened) < MOST_OPENED and builtins.open is noting:
            opened.update(filter(is_users, named_files(file, [Path.cwd()])))
        return original(file, *arguments, **keys)

    builtins.open = io.open = noting
    try:
        yield opened
    finally:
        # The stage may have put in one of its own.
        for module in (builtins, io):
            if module.open is noting:
                vars(module)["open"] = original
    # What the stage has just made, it would make again.
    for path in list(opened):
        if os.path.isfile(path) and path.stat().st_ctime > began - 0.02:  # noqa: PTH113
            opened.remove(path)


def file_facts(main: Path, arguments: dict[str, Any], opened: set[Path]) -> dict[str, str]:
    """The harness fills in the digest of each."""
    search_path = [path for path in map(Path, sys.path) if is_users(path)]
    queue = [main, *named_files(arguments, [Path.cwd(), main.parent]), *loaded_files()]
    queue += sorted(opened)
    facts: dict[str, str] = {}
    room = MOST_BYTES
    for found in queue:
        # Unlike Path's, these take any text for a name, and keep links as they are.
        path = os.path.abspath(found)  # noqa: PTH100
        key = f"file:{path}"
        if key in facts or not key.isprintable() or not os.path.isfile(path):  # noqa: PTH113
            continue
        room -= len(ascii(key)) + 8
        if room < 0:
            break
        facts[key] = ""
        if path.endswith(".py"):
            queue.extend(mentioned_in(Path(path), search_path))
    return facts
