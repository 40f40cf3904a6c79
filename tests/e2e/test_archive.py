"""What scripts/archive refuses. test_wheel.py tests what it makes."""

import os
import platform
import shutil
import subprocess

import pytest
from conftest import ROOT

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("dpkg-query"),
    reason="the archive is built on x86-64 Debian or Ubuntu",
)


def step(*command):
    script = 'for part in build bundle wheel; do source scripts/lib/$part.sh; done; "$@"'
    return subprocess.run(
        ["bash", "-c", script, "bash", *command], cwd=ROOT, capture_output=True, text=True
    )


def compile_library(path, code, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-x", "none", *options]
    subprocess.run(command, input=code, text=True, check=True)


def tree_that_needs(tmp_path, version):
    """One plugin, which needs this version of a library that lies outside the tree."""
    outside, versions = tmp_path / "outside/libold.so.1", tmp_path / "versions"
    versions.write_text(version + " { global: f; };")
    compile_library(
        outside, "void f(void) {}", f"-Wl,-soname,{outside.name},--version-script={versions}"
    )
    tree = tmp_path / "tree"
    (tree / "bin").mkdir(parents=True)
    code = "void f(void); void g(void) { f(); }"
    compile_library(tree / "lib/funnel/a.b.so", code, outside, f"-Wl,-rpath,{outside.parent}")
    return tree


def test_without_micromamba_it_says_what_to_install(tmp_path):
    if shutil.which("micromamba", path=os.defpath):
        pytest.skip("micromamba is among the system's own programs")
    env = {"PATH": os.defpath, "HOME": str(tmp_path)}
    done = subprocess.run([ROOT / "scripts/wheel"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Install micromamba" in done.stderr


def test_a_build_names_all_the_packages_that_it_lacks(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CLI11")]
    done = subprocess.run(["cmake", ROOT, *hidden], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "apt-get install libfmt-dev libcli11-dev" in done.stderr


@pytest.mark.parametrize(
    ("version", "allowed"),
    [
        ("GLIBC_2.4", True),
        ("GLIBC_2.28", True),
        ("GLIBC_2.29", False),
        ("GLIBC_ABI_DT_RELR", False),
        ("GLIBCXX_3.4.24", True),
        ("GLIBCXX_3.4.25", False),
    ],
)
def test_nothing_newer_than_manylinux_2_28_may_be_needed(tmp_path, version, allowed):
    done = step("check_versions", tree_that_needs(tmp_path, version))
    assert (done.returncode == 0) == allowed
    assert (f"a.b.so needs {version}" in done.stderr) != allowed


def test_a_library_from_outside_the_tree_is_refused(tmp_path):
    tree = tree_that_needs(tmp_path, "OLD_1")
    done = step("check_resolved", tree)
    assert done.returncode == 1
    assert "takes libold.so.1 from outside" in done.stderr
    done = step("make_self_contained", tree)
    assert done.returncode == 1
    assert "licence is unknown" in done.stderr


def test_the_size_is_limited(tmp_path):
    file = tmp_path / "archive"
    file.write_bytes(bytes(100))
    assert step("check_size", file, "100").returncode == 0
    assert step("check_size", file, "99").returncode == 1
