"""Runs the built program in a folder of its own. No test asserts on a measured time."""

import json
import os
import shutil
import stat
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FUNNEL_BUILD_DIR", ROOT / "build"))


needs_system_libraries = pytest.mark.skipif(
    "\nfmt_DIR:PATH=/usr/lib/" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="this build is not on the system's libraries",
)
HAS_NVJPEG = any(BUILD.glob("lib/funnel/cuda*/nvjpeg.so"))
needs_nvjpeg = pytest.mark.skipif(not HAS_NVJPEG, reason="built without nvJPEG")
PYTORCH = os.environ.get("FUNNEL_TEST_PYTORCH")
needs_pytorch = pytest.mark.skipif(not PYTORCH, reason="FUNNEL_TEST_PYTORCH is not set")


def pytest_sessionfinish(session, exitstatus):
    """Has CTest show a file as skipped if none of its cases ran."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus in (0, 5) and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = 77


def read_config(path):
    """A config whose comments have lines to themselves."""
    lines = path.read_text().splitlines()
    return json.loads("".join(line for line in lines if not line.lstrip().startswith("//")))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def state_of(folder):
    """All that can be seen of the files below a folder, but for when they were last read."""
    state = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        content = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        if not stat.S_ISFIFO(status.st_mode):
            state[path] = (content, status[:7], status.st_mtime_ns, status.st_ctime_ns)
    return state


def has_stb():
    """Without it, the back end turbojpeg skips BMP files."""
    return b"lacks stb_image" not in (BUILD / "lib/funnel/decode.turbojpeg.so").read_bytes()


class Funnel:
    build = BUILD
    program = BUILD / "bin/funnel"
    test_plugins = BUILD / "tests/test-plugins"
    source = ROOT

    def __init__(self, folder, cache):
        self.folder = folder
        self.output = folder / "out.json"
        self.env = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("FUNNEL_") and key != "NO_COLOR"
        }
        self.env["FUNNEL_CACHE_DIR"] = str(cache)
        # The tests give the same results on a machine with a GPU.
        self.env["CUDA_VISIBLE_DEVICES"] = ""

    def start(self, *arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [self.program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **streams)

    def __call__(self, *arguments, status=0, timeout=120):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=timeout)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def config(self, pipeline, sweep=None, timeout=60, **keys):
        """Writes a config whose points take a moment each."""
        # Beside another test, OpenMP's threads would spin for longer than that.
        self.env["OMP_WAIT_POLICY"] = "passive"
        path = self.folder / "config.json"
        config = {
            "pipeline": pipeline,
            "sweep": {"batch_size": 4, "threads": 2, "image_size": 16} | (sweep or {}),
            "measure": {"max_seconds": 0.1, "timeout_seconds": timeout},
            "plugin_path": str(self.test_plugins),
        }
        path.write_text(json.dumps(config | keys))
        return path

    def sweep(self, pipeline, *arguments, status=0, **keys):
        """Runs such a config, and gives the result's "funnel" part."""
        config = self.config(pipeline, **keys)
        self.last = self("run", config, "-o", self.output, *arguments, status=status)
        return self.result()

    def preload(self, code):
        """Puts these C functions in the place of the C library's."""
        self.env["LD_PRELOAD"] = str(self.folder / "preloaded.so")
        command = ["cc", "-shared", "-fPIC", "-o", self.env["LD_PRELOAD"], "-xc", "-"]
        headers = "".join(f"#include <{name}.h>\n" for name in ("fcntl", "stdio", "unistd"))
        subprocess.run(command, input=headers + code, text=True, check=True)

    def result(self):
        return json.loads(self.output.read_text())["funnel"]

    def cuda_report(self):
        """The CUDA double's counts, of the process that used it last."""
        return json.loads((self.folder / "cuda.jsonl").read_text().splitlines()[-1])


class UsersPython:
    """Writes user.py, in which note(value) leaves a record, and gives an entry that runs it."""

    program = sys.executable
    PRELUDE = """\
import io, json, os, sys, time, zlib, numpy
from pathlib import Path
from PIL import Image
def note(value):
    with open("notes", "a") as notes:
        notes.write(json.dumps(value) + "\\n")
"""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, code, function="f", **keys):
        (self.folder / "user.py").write_text(self.PRELUDE + textwrap.dedent(code))
        entry = {"stage": "python", "function": f"user.py:{function}", "interpreter": self.program}
        return entry | keys

    def notes(self):
        """Each once, sorted."""
        file = self.folder / "notes"
        return sorted(map(json.loads, set(file.read_text().splitlines()))) if file.exists() else []


class Notes:
    """The named pipe "notes", through which a protected script can tell a test what it did."""

    def __init__(self, folder):
        os.mkfifo(folder / "notes")
        self.pipe = os.open(folder / "notes", os.O_RDWR)
        self.lines = []
        self.caught_up = threading.Semaphore(0)
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        for line in os.fdopen(self.pipe):
            if line == "\n":
                self.caught_up.release()
            else:
                self.lines.append(line)

    def __call__(self, kind):
        """The values of the lines that are [kind, value]."""
        os.write(self.pipe, b"\n")
        self.caught_up.acquire()
        return [values[1] for values in map(json.loads, self.lines[:]) if values[0] == kind]


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path)


@pytest.fixture
def python(tmp_path):
    return UsersPython(tmp_path)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def funnel(tmp_path, cache):
    return Funnel(tmp_path, cache)


@pytest.fixture
def gpu(funnel):
    """The same, with the test double of CUDA for a GPU."""
    double = BUILD / "tests/cuda-double/libcuda.so.1"
    if not double.exists():
        pytest.skip("built without CUDA")
    funnel.env["LD_PRELOAD"] = str(double)
    funnel.env["CUDA_DOUBLE_REPORT"] = str(funnel.folder / "cuda.jsonl")
    return funnel


@pytest.fixture
def photos(funnel):
    """A folder of six JPEGs, 96×64, that a test may change."""
    dataset = {"synthetic": {"count": 6, "width": 96, "height": 64}}
    made = funnel.sweep([{"stage": "disk_read"}], dataset=dataset)["dataset"]["path"]
    funnel.output.unlink()
    folder = funnel.folder / "photos"
    folder.mkdir()
    for index, file in enumerate(sorted(Path(made).rglob("*.jpg"))):
        shutil.copy(file, folder / f"{index}.jpg")
    return folder
