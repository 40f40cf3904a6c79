"""The wheel that scripts/wheel built, in a fresh environment: here, and on glibc 2.28."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import BUILD, PYTORCH, needs_pytorch
from pictures import picture
from test_archive import step
from test_ranks import finish, start
from test_remote import read, refused
from web_server import WebServer, self_signed, tar_of

WHEEL = os.environ.get("FUNNEL_TEST_WHEEL")
pytestmark = pytest.mark.skipif(
    not WHEEL, reason="FUNNEL_TEST_WHEEL is not set to what scripts/wheel builds, with micromamba"
)

IMAGE_STAGES = [
    *({"stage": name} for name in ("disk_read", "decode", "augment", "resize", "normalize")),
    {"stage": "conv", "backend": "onednn"},
]
JOB = """\
import os, sys, torch
from torchvision import datasets, transforms as T
print(os.confstr("CS_GNU_LIBC_VERSION"))
open("started", "w").close()
photos = datasets.ImageFolder("photos", T.Compose([T.RandomResizedCrop(32), T.ToTensor()]))
loader = torch.utils.data.DataLoader(photos, 4, shuffle=True)
model = torch.nn.Linear(32, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for epoch in range(int(sys.argv[1])):
    for images, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images).mean((1, 2)), labels).backward()
        optimizer.step()
print("bundled libraries:", open("/proc/self/maps").read().count(".funnel\\n"))
"""


def output_of(*command, **keys):
    done = subprocess.run(command, capture_output=True, text=True, **keys)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def install(folder, python, enter=()):
    """Gives the new environment's bin/."""
    output_of(*enter, python, "-m", "venv", folder)
    output_of(*enter, folder / "bin/pip", "install", "--quiet", "--no-index", WHEEL)
    return folder / "bin"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return install(tmp_path_factory.mktemp("new") / "env", sys.executable)


@pytest.fixture
def funnel(funnel, programs):
    funnel.program, funnel.test_plugins = programs / "funnel", funnel.folder
    funnel.env["PATH"] = f"{programs}:{funnel.env['PATH']}"
    return funnel


def loader_log(funnel, topic, action):
    funnel.env |= {"LD_DEBUG": topic, "LD_DEBUG_OUTPUT": str(funnel.folder / "loader")}
    action()
    return "".join(file.read_text() for file in funnel.folder.glob("loader.*"))


def test_it_has_every_plugin_and_licence():
    assert WHEEL.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    with zipfile.ZipFile(WHEEL) as wheel:
        files = {name.removeprefix("funnel_bench/prefix/") for name in wheel.namelist()}
    plugins = {str(file.relative_to(BUILD)) for file in BUILD.glob("lib/funnel/**/*.so")}
    assert plugins - files <= {"lib/funnel/decode.opencv.so"}
    assert {"lib/funnel/cuda12/nvjpeg.so", "lib/funnel/cuda13/nvjpeg.so"} <= files
    assert not [name for name in files if re.match("lib/lib(cu|mpi|ssl|crypto)", name)]

    licences = {Path(name) for name in files if name.startswith("share/funnel/licences/")}
    packages = {file.parent for file in licences if file.name == "SOURCE"}
    assert {"onednn", "libopencv", "libstdcxx", "libstb-dev"} <= {path.name for path in packages}
    texts = [file for file in licences if file.name != "SOURCE" and file not in packages]
    assert [path for path in packages if not any(path in text.parents for text in texts)] == []


def test_it_runs_on_its_own_libraries(funnel, programs):
    # Without Python before it, whose libraries would be in the log.
    [funnel.program] = programs.parent.glob("lib/*/site-packages/funnel_bench/prefix/bin/funnel")
    dataset = {"synthetic": {"count": 4, "width": 96, "height": 64}}
    log = loader_log(funnel, "libs", lambda: funnel.sweep(IMAGE_STAGES, dataset=dataset))
    loaded = set(re.findall("calling init: (.*)", log))
    assert any("libdnnl" in path for path in loaded)
    system = re.compile(r"/(ld-linux-x86-64|lib(c|m|mvec|dl|pthread|rt|gcc_s))\.so")
    outside = [path for path in loaded if str(programs.parent) not in path]
    assert [path for path in outside if not system.search(path)] == []


def test_a_new_plugin_gets_only_the_systems_cpp_runtime(funnel):
    commands = json.loads(funnel("plugin", "new", "glow", "--json").stdout)["commands"]
    assert str(BUILD / "lib") not in " ".join(commands)
    [source] = funnel.folder.glob("glow/*.cpp")
    with source.open("a") as code:
        # Streams and locales are what breaks when two runtimes are mixed.
        code.write("#include <sstream>\nauto text = (std::ostringstream() << 1.5).str();\n")
    output_of("sh", "-ec", "\n".join(commands[:3]), cwd=funnel.folder, env=funnel.env)
    [plugin] = funnel.folder.glob("glow/build/**/glow.*.so")

    log = loader_log(
        funnel, "bindings", lambda: funnel("plugin", "check", plugin, "--image-size=8")
    )
    bindings = re.findall(r"binding file \S+/(?:glow\.\S+|libstdc\+\+\.so\.6) \S+ to (\S+)", log)
    assert any(file.endswith("/libstdc++.so.6") for file in bindings)
    assert {file for file in bindings if "funnel_bench" in file} == set()


def test_the_python_api_loads_none_of_the_bundled_libraries(funnel, programs):
    code = """if True:
        import funnel_bench.transform.native
        result = funnel_bench.run(threads=1, batch_size=4, image_size=16, max_seconds=0.1)
        funnel_bench.transform.native.library().funnel_decode
        maps = open("/proc/self/maps").read().split()
        files = {name.split("/")[-1] for name in maps if "funnel_bench" in name or "c++" in name}
        print(result.points[0].status, *files)"""
    # The environment is not active.
    env = funnel.env | {"PATH": os.defpath}
    said = output_of(programs / "python", "-c", code, cwd=funnel.folder, env=env)
    assert said == "ok decode_crop.so"


@pytest.mark.skipif(not shutil.which("mpirun"), reason="there is no mpirun")
def test_ranks_use_the_systems_mpi(funnel):
    config = funnel.config([{"stage": "simulate", "wait_us": 1000}])
    assert "2 ranks" in finish(start(funnel, [[config]] * 2))[0]


@pytest.fixture(scope="module")
def old_system(tmp_path_factory):
    """The command that runs a program with RHEL 8's versions of glibc, libstdc++ and libcurl, and
    none of this system's files. Also the bin/ of a new environment there, with PyTorch."""
    folder = tmp_path_factory.mktemp("old")
    old, new = folder / "system", folder / "python"
    ask = "import site, sys; print('%d.%d' % sys.version_info[:2], site.getsitepackages()[0])"
    version, pytorch = output_of(PYTORCH, "-c", ask).split(maxsplit=1)
    for arguments in (
        [old, "libstdcxx-ng=8.5", "libgcc-ng=8.5", "libcurl=7.61", "bash", "coreutils"],
        [new, f"python={version}", "bubblewrap"],
    ):
        done = step("from_conda_forge", "create", *arguments)
        assert done.returncode == 0, done.stderr
    toolchain = Path(step("eval", "echo $TOOLCHAIN").stdout.strip())
    glibc = toolchain / "x86_64-conda-linux-gnu/sysroot/lib64"

    command = [new / "bin/bwrap", "--die-with-parent", "--dev", "/dev", "--dir", "/tmp"]
    command += ["--ro-bind", glibc, "/lib64", "--symlink", old / "lib", "/usr/lib64"]
    command += ["--symlink", old / "bin", "/bin", "--ro-bind", WHEEL, WHEEL]
    for path in ("/proc", "/sys", pytorch, tmp_path_factory.getbasetemp()):
        command += ["--bind", path, path]
    programs = install(folder / "env", new / "bin/python", command)
    (programs.parent / f"lib/python{version}/site-packages/pytorch.pth").write_text(pytorch)
    return command, programs


@pytest.fixture
def old(funnel, old_system):
    """Funnel, on that system."""
    command, programs = old_system
    funnel.program = funnel.folder / "enter"
    funnel.program.write_text(
        f'#!/bin/sh\nexec {shlex.join(map(str, [*command, programs / "funnel"]))} "$@"\n'
    )
    funnel.program.chmod(0o755)
    funnel.env |= {"PATH": f"{programs}:/bin", "OMP_NUM_THREADS": "1"}
    return funnel


@pytest.fixture
def job(funnel):
    for index in range(24):
        file = funnel.folder / f"photos/{index % 2}/{index}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        picture(400, 300, index).save(file)
    (funnel.folder / "job.py").write_text(JOB)
    return "-o", funnel.output, "--", "python", "job.py"


@needs_pytorch
def test_sweeps_on_the_old_system(old, job):
    [point] = old.sweep(IMAGE_STAGES, "--data", "photos")["points"]
    assert (point["status"], point["stages"][1]["backend"]) == ("ok", "turbojpeg")
    speech = [{"stage": "disk_read", "include": "*.wav"}]
    speech += [{"stage": "audio_decode"}, {"stage": "spectrogram"}]
    dataset = {"synthetic": {"count": 4, "seconds": 1}}
    assert old.sweep(speech, dataset=dataset)["points"][0]["status"] == "ok"
    old("prepare", "photos", "packed", "--format", "lmdb")
    assert old.sweep(IMAGE_STAGES[:2], "--data", "packed")["points"][0]["status"] == "ok"


@needs_pytorch
def test_https_trusts_what_the_old_system_does(old, old_system):
    for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"):
        old.env.pop(name, None)
    shard = tar_of({"a.jpg": b"x"}, "gz")
    old.env["no_proxy"] = "127.0.0.1"
    with WebServer({"/a.tar.gz": shard}, self_signed(old.folder)) as server:
        assert "not trusted" in refused(old, "stream_read", server.url + "/a.tar.gz")
        # Only that system's libcurl knows this place.
        (old.folder / "cert.pem").replace(old_system[1].parents[1] / "system/ssl/cacert.pem")
        assert read(old, "stream_read", server.url + "/a.tar.gz")["points"][0]["status"] == "ok"


@needs_pytorch
def test_watch_on_the_old_system(old, job):
    assert old("watch", *job, 20).stdout == "glibc 2.28\nbundled libraries: 0\n"
    seen = json.loads(old.output.read_text())
    assert seen["loop"]["steps"] == 20 * 6
    assert seen["functions"]


@needs_pytorch
def test_advise_on_the_old_system(old, job):
    old("advise", "--max-seconds=0.3", *job, 1_000_000, timeout=400)
    fixes = {fix["id"]: fix for fix in old.result()["advice"]}
    assert fixes["native_decode"]["measured_speedup"] > 0
    assert not (old.folder / "started").exists()


@needs_pytorch
def test_boost_on_the_old_system(old, job):
    assert old("boost", "--check", *job, 2).stdout == "glibc 2.28\nbundled libraries: 0\n"
    [entry] = json.loads(old.output.read_text())["boosted"]
    assert (entry["items"], entry["fell_back"], entry["mismatch"]) == (48, 0, None)
    assert (old.folder / "started").exists()
