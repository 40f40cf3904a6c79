"""The probe of funnel watch, on jobs without PyTorch: it names functions, and changes nothing."""

import json
import signal
import subprocess
import sys
import textwrap

import pytest
from conftest import eventually

JOB = """\
import json, random, sys, threading, time

def tally(secret):
    end = time.process_time() + 0.9
    while time.process_time() < end:
        json.dumps([{secret: index} for index in range(300)], indent=1)

def rest():
    time.sleep(0.4)

def main():
    random.seed(3)
    tally("hunter" + "2")
    rest()
    print(random.random(), threading.enumerate()[1:], [p for p in sys.path if "funnel_probe" in p])
    sys.exit(7)

if __name__ == "__main__":
    main()
"""


def write(funnel, name, code):
    (funnel.folder / name).parent.mkdir(exist_ok=True)
    (funnel.folder / name).write_text(textwrap.dedent(code))


def watch(funnel, *command, options=(), status=0):
    funnel.last = funnel("watch", *options, "-o", funnel.output, "--", *command, status=status)
    return json.loads(funnel.output.read_text())


def plainly(funnel, *command):
    return subprocess.run(
        command, cwd=funnel.folder, env=funnel.env, capture_output=True, text=True
    )


@pytest.mark.parametrize("how", [["job.py"], ["-m", "job"]])
def test_functions_are_named_and_the_job_is_as_it_was(funnel, how):
    write(funnel, "job.py", JOB)
    seen = watch(funnel, "sh", "-c", '"$@"; exit $?', "sh", sys.executable, *how, status=7)
    assert funnel.last.stdout == plainly(funnel, sys.executable, *how).stdout
    assert seen["loop"] is None
    tally, rest = seen["functions"][:2]
    assert (tally["name"], tally["line"], tally["caller"]) == ("tally", 6, "main")
    assert (tally["inside"], tally["process"]) == ("json.encoder", "main")
    assert tally["file"].endswith("job.py")
    assert (rest["name"], rest["line"], rest["inside"]) == ("rest", 9, None)
    assert tally["computing_share"] > 0.5 > rest["computing_share"]
    assert "tally (job.py:6)" in funnel.last.stderr
    stacks = [stack["frames"] for stack in seen["stacks"]]
    assert ["main", "<module>", "main", "tally", "json.encoder"] in stacks
    assert "hunter2" not in funnel.output.read_text()

    funnel("report", funnel.output, "-o", "job.html")
    assert "job.py:6" in (funnel.folder / "job.html").read_text()


def test_the_jobs_own_sitecustomize_runs_once(funnel):
    write(funnel, "own/sitecustomize.py", "print('mine'); value = 5")
    funnel.env["PYTHONPATH"] = str(funnel.folder / "own")
    code = "import sitecustomize; print(sitecustomize.value)"
    assert watch(funnel, sys.executable, "-c", code)["functions"] is not None
    assert funnel.last.stdout == "mine\n5\n"


def test_no_probe_leaves_the_environment_alone(funnel):
    code = "import os; print(sorted(os.environ.items()))"
    seen = watch(funnel, sys.executable, "-c", code, options=["--no-probe"])
    assert (seen["loop"], seen["functions"]) == (None, None)
    assert funnel.last.stdout == plainly(funnel, sys.executable, "-c", code).stdout


def test_an_isolated_python_runs_on_and_the_verdict_says_what_is_missing(funnel):
    write(funnel, "job.py", JOB)
    seen = watch(funnel, sys.executable, "-I", "job.py", status=7)
    assert seen["functions"] is None
    assert "probe_incomplete" in {finding["id"] for finding in seen["findings"]}


def test_an_unknown_pytorch_runs_on(funnel):
    for package in ("torch", "torch/utils", "torch/utils/data"):
        write(funnel, f"{package}/__init__.py", "")
    write(funnel, "torch/utils/data/dataloader.py", "DataLoader = list")
    code = "from torch.utils.data.dataloader import DataLoader; print(DataLoader('ab'))"
    seen = watch(funnel, sys.executable, "-c", code)
    assert funnel.last.stdout == "['a', 'b']\n"
    assert any("not as Funnel expects" in finding["message"] for finding in seen["findings"])


def test_a_forked_child_that_ends_normally_does_not_hang(funnel):
    code = "import os\nif os.fork(): print(os.wait()[1])"
    watch(funnel, sys.executable, "-W", "error", "-c", code)
    assert funnel.last.stdout == "0\n"
    assert "Warning" not in funnel.last.stderr


def test_the_job_outlives_funnel(funnel):
    code = """\
        import os, pathlib, time
        parent = os.getppid()
        pathlib.Path("started").touch()
        while os.getppid() == parent:
            time.sleep(0.01)
        time.sleep(1.2)
        print("done")
        """
    write(funnel, "job.py", code)
    process = funnel.start("watch", "--", sys.executable, "job.py")
    eventually((funnel.folder / "started").exists)
    process.send_signal(signal.SIGKILL)
    assert process.communicate(timeout=60) == ("done\n", "")


TORCH = "/env/lib/python3.12/site-packages/torch/utils/data"
FORKED = (
    "main (/code/a.py:9);BaseProcess._bootstrap (/usr/lib/python3.12/multiprocessing/process.py:3)"
)
WORKER = (
    f'process 2:"a;b";thread (2): MainThread;{FORKED};_worker_loop ({TORCH}/_utils/worker.py:1)'
)
SPIED = f"""\
thread (1): MainThread;main (/code/a.py:9);It.__next__ ({TORCH}/dataloader.py:7) 80
thread (1): MainThread;main (/code/a.py:9);step (/code/a.py:5) 20
thread (3): Logger;log (/code/a.py:2) 100
{WORKER};get (/usr/lib/python3.12/queue.py:1) 50
{WORKER};fetch ({TORCH}/_utils/fetch.py:1);Set.load (/my (old) code/b.py:4);open (/env/lib/python3.12/site-packages/PIL/Image.py:1) 150
"""  # noqa: E501


@pytest.mark.parametrize(
    ("spy", "said"),
    [
        ('for last; do :; done; cp spied "$last"', "load (b.py:4): 100% of the workers' time"),
        ("echo Permission denied >&2; exit 1", "needs root"),
        (None, "pip install py-spy"),
    ],
)
def test_a_running_job_is_sampled_by_py_spy(funnel, spy, said):
    write(funnel, "spied", SPIED)
    if spy:
        write(funnel, "bin/py-spy", f"#!/bin/sh\nPATH=/bin:/usr/bin\n{spy}\n")
        (funnel.folder / "bin/py-spy").chmod(0o755)
    funnel.env["PATH"] = str(funnel.folder / "bin")
    command = [sys.executable, "-c", "print(flush=True); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        done = funnel("watch", "--pid", job.pid, "--duration=1", "-o", funnel.output)
        job.communicate(b"\n")
    assert said in " ".join((done.stdout + done.stderr).split())
    seen = json.loads(funnel.output.read_text())
    assert 0 < seen["steady"]["private_bytes"] < seen["steady"]["resident_bytes"]
    named = [(one["name"], one["job_share"], one["inside"]) for one in seen["functions"] or []]
    assert named == ([("load", 0.8, "PIL.Image"), ("step", 0.2, None)] if "load" in said else [])
