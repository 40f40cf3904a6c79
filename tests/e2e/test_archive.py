"""The steps of scripts/archive and scripts/wheel, on this build and on libraries that fail."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, needs_system_libraries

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


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    made = tmp_path_factory.mktemp("tree") / "made"
    install = ["cmake", "--install", BUILD, "--prefix", made]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    done = step("make_self_contained", made)
    assert done.returncode == 0, done.stderr
    return made.rename(made.with_name("moved here"))


@needs_system_libraries
def test_a_moved_tree_runs_on_its_own_libraries(funnel, tree, tmp_path):
    done = step("check_resolved", tree)
    assert done.returncode == 0, done.stderr
    # On later systems the compiler's own output is too new, and scripts/archive says so.
    if os.confstr("CS_GNU_LIBC_VERSION") <= "glibc 2.36":
        done = step("check_versions", tree)
        assert done.returncode == 0, done.stderr

    names = {file.name for file in tree.rglob("*")}
    assert {"plugin.h", "plugin.hpp", "funnel-gpu-check", "pytorch_rate.py", "SOURCES"} <= names
    assert {"FunnelConfig.cmake", "funnel.pc", "my_stage.cpp", "kernel.cu"} <= names
    assert not [name for name in names if re.match("libcu|decode.opencv", name)]

    funnel.program = tree / "bin/funnel"
    funnel.env |= {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}
    pipeline = [{"stage": name} for name in ("disk_read", "decode", "resize", "normalize")]
    pipeline.append({"stage": "conv", "backend": "onednn"})
    dataset = {"synthetic": {"count": 4, "width": 96, "height": 64}}
    stages = funnel.sweep(pipeline, dataset=dataset)["points"][0]["stages"]
    assert stages[1]["backend"] == "turbojpeg"
    log = "".join(file.read_text() for file in tmp_path.glob("loader.*"))
    loaded = set(re.findall("calling init: (.*)", log))
    assert any("libdnnl" in path for path in loaded)
    system = re.compile(r"/(ld-linux-x86-64|lib(c|m|mvec|dl|pthread|rt|stdc\+\+|gcc_s))\.so")
    assert [path for path in loaded if str(tree) not in path and not system.search(path)] == []


@needs_system_libraries
@pytest.mark.skipif(os.confstr("CS_GNU_LIBC_VERSION") > "glibc 2.36", reason="libc is too new")
def test_the_wheel_serves_in_a_fresh_environment(funnel, tree, tmp_path):
    done = step("pack_wheel", tree, tmp_path)
    assert done.returncode == 0, done.stderr
    wheel = done.stdout.strip()
    assert wheel.endswith("-py3-none-manylinux_2_35_x86_64.whl")
    programs = tmp_path / "env/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "--no-index", wheel], check=True)

    funnel.program = programs / "funnel"
    commands = json.loads(funnel("plugin", "new", "glow", "--json").stdout)["commands"]
    assert str(BUILD / "lib") not in " ".join(commands)
    funnel.env["PATH"] = f"{programs}:{funnel.env['PATH']}"
    subprocess.run(["sh", "-ec", "\n".join(commands[:3])], cwd=tmp_path, env=funnel.env, check=True)
    funnel("plugin", "check", *tmp_path.glob("glow/build/**/glow.*.so"), "--image-size=8")

    # The environment is not active, and the user's process loads none of the bundled libraries.
    code = """if True:
        import funnel_bench
        result = funnel_bench.run(threads=1, batch_size=4, image_size=16, max_seconds=0.1)
        print(result.points[0].status, "funnel_bench" in open("/proc/self/maps").read())"""
    env = funnel.env | {"PATH": os.defpath}
    done = subprocess.run(
        [programs / "python", "-c", code], cwd=tmp_path, env=env, capture_output=True
    )
    assert done.stdout == b"ok False\n", done.stderr
    code = "import funnel_bench.transform.native as n; n.library().funnel_decode"
    subprocess.run([programs / "python", "-c", code], cwd=tmp_path, env=env, check=True)


def test_a_build_names_all_the_packages_that_it_lacks(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CLI11")]
    done = subprocess.run(["cmake", ROOT, *hidden], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "apt-get install libfmt-dev libcli11-dev" in done.stderr


@pytest.mark.parametrize(
    ("version", "allowed"),
    [
        ("GLIBC_2.4", True),
        ("GLIBC_2.35", True),
        ("GLIBC_2.36", False),
        ("GLIBC_ABI_DT_RELR", False),
        ("GLIBCXX_3.4.30", True),
        ("GLIBCXX_3.4.31", False),
    ],
)
def test_nothing_newer_than_ubuntu_22_04_may_be_needed(tmp_path, version, allowed):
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
