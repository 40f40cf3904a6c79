"""The check of includes that every build runs, on small made-up trees."""

import ast
import graphlib
import subprocess

import pytest
from conftest import ROOT

HEADERS = [
    "harness/core/spec/low.hpp",
    "harness/views/sweep/high.hpp",
    "libs/base/text.hpp",
    "plugins/decode/other.hpp",
]


def check(root, file, include):
    for name, text in [*((header, "") for header in HEADERS), (file, f"#include {include}\n")]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = ["cmake", f"-DROOT={root}", "-P", ROOT / "cmake/CheckLayers.cmake"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("harness/planning/plan/a.cpp", '"core/spec/low.hpp"'),
        ("plugins/resize/a.cpp", '"base/text.hpp"'),
        ("plugins/decode/a.cpp", '"other.hpp"'),
    ],
)
def test_an_include_of_a_lower_layer_passes(tmp_path, file, include):
    assert check(tmp_path, file, include) == (0, "")


@pytest.mark.parametrize(
    ("file", "include", "used"),
    [
        ("harness/planning/plan/a.cpp", '"views/sweep/high.hpp"', "harness/views/sweep"),
        ("harness/planning/plan/a.hpp", "<views/sweep/high.hpp>", "harness/views/sweep"),
        ("harness/cli/a.cpp", '"decode/other.hpp"', "plugins/decode"),
        ("libs/image/a.cpp", '"core/spec/low.hpp"', "harness/core/spec"),
        ("plugins/resize/a.cpp", '"../decode/other.hpp"', "plugins/decode"),
        ("tools/prepare/a.cpp", '"core/spec/low.hpp"', "harness/core/spec"),
    ],
)
def test_an_include_that_breaks_the_layers_is_named(tmp_path, file, include, used):
    status, message = check(tmp_path, file, include)
    assert status == 1
    assert f"{file} includes" in message and f"may not use {used}." in message


def test_a_new_folder_must_be_given_a_layer(tmp_path):
    status, message = check(tmp_path, "harness/extra/a.cpp", "<vector>")
    assert status == 1 and "is in no layer" in message


def imports_of(file, package):
    """The package's own files that it imports when it runs, wherever in it that is."""
    tree = ast.parse(file.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in node.names:
                places = (base / name.name, base)
                files = (
                    one for at in places for one in (at.with_suffix(".py"), at / "__init__.py")
                )
                if (found := next(one for one in files if one.exists())).is_relative_to(package):
                    yield found


def test_the_probe_has_no_circle_of_imports():
    package = ROOT / "python/funnel_bench/probe"
    graph = {file: set(imports_of(file, package)) for file in package.rglob("*.py")}
    assert package / "recorder.py" in graph[package / "batches.py"]
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
