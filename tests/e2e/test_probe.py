"""funnel watch inside jobs without PyTorch: it names functions, and changes nothing."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import eventually
from test_schemas import parsed

SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")
YAMA = SCOPE.exists() and int(SCOPE.read_text()) > 0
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
    return parsed("watch", funnel.output.read_text())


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
    watch(funnel, sys.executable, "-c", code)
    assert funnel.last.stdout == "mine\n5\n"


def test_no_probe_leaves_the_environment_alone(funnel):
    code = "import os; print(sorted(os.environ.items()))"
    seen = watch(funnel, sys.executable, "-c", code, options=["--no-probe"])
    assert (seen["loop"], seen["functions"]) == (None, None)
    assert funnel.last.stdout == plainly(funnel, sys.executable, "-c", code).stdout


def test_an_isolated_python_is_sampled_all_the_same(funnel):
    write(funnel, "job.py", JOB)
    seen = watch(funnel, sys.executable, "-I", "job.py", status=7)
    assert seen["functions"][0]["name"] == "tally"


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


# Each is something that a thread, a descriptor or a clock of the probe's would upset.
UNDISTURBED = """\
import os, signal, sys, threading, time, warnings
from unittest import mock
sys.path.insert(0, sys.argv[1])
import funnel_bench

warnings.simplefilter("error")
thread = threading.Thread(target=time.sleep, args=[0.1])
thread.start(), thread.join(), time.sleep(0.1)
print(len(os.listdir("/proc/self/task")), sorted(os.listdir("/proc/self/fd")))
print(sys.getswitchinterval(), signal.pthread_sigmask(signal.SIG_BLOCK, []))
with mock.patch("time.perf_counter", side_effect=[1, 3]), mock.patch("time.monotonic", None):
    first = time.perf_counter()
    for _ in range(40):
        time.sleep(0.02)
        funnel_bench.step(items=5)
    print(time.perf_counter() - first)
for _ in range(20):
    if not (child := os.fork()):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)
        os._exit(signal.sigwait([signal.SIGUSR1]))
    print(os.waitpid(child, 0)[1])
"""
PYTHONS = [sys.executable, *os.environ.get("FUNNEL_TEST_PYTHONS", "").split(":")]


@pytest.mark.parametrize("python", PYTHONS)
def test_each_python_is_undisturbed_and_its_marked_steps_are_counted(funnel, python):
    if not python:
        pytest.skip("FUNNEL_TEST_PYTHONS names no other Python")
    write(funnel, "job.py", UNDISTURBED)
    job = [python, "-B", "job.py", funnel.source / "python"]
    seen = watch(funnel, *job)
    plain = plainly(funnel, *job)
    assert (plain.returncode, plain.stdout) == (0, funnel.last.stdout)
    loop = seen["loop"]
    assert (loop["steps"], loop["steps_from"]) == (40, "marked")
    assert 5 * 35 <= round(loop["items_per_second"] * loop["seconds"]) <= 5 * 38
    assert (seen["functions"][0]["name"], seen["functions"][0]["line"]) == ("<module>", 14)


def test_what_a_signals_handler_raises_reaches_the_job(funnel):
    code = """\
        import signal, sys
        sys.path.insert(0, sys.argv[1])
        import funnel_bench
        def expire(*_):
            fired.append(True)
            raise TimeoutError
        signal.signal(signal.SIGALRM, expire)
        funnel_bench.step()
        caught = 0
        for _ in range(100):
            fired = []
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.003)
                while not fired:
                    funnel_bench.step()
            except TimeoutError:
                caught += 1
        print(caught)
        """
    write(funnel, "job.py", code)
    watch(funnel, sys.executable, "-B", "job.py", funnel.source / "python")
    assert funnel.last.stdout == "100\n"


def test_a_wait_for_a_thread_is_that_threads(funnel):
    code = """\
        import queue, threading, time
        def consume():
            while frames.get():
                time.sleep(0.05)
        frames = queue.Queue(2)
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        threading.Thread(target=consume, name="writer").start()
        for frame in range(40, -1, -1):
            frames.put(frame)
        """
    write(funnel, "job.py", code)
    seen = watch(funnel, sys.executable, "job.py")
    first = seen["functions"][0]
    assert (first["name"], first["thread"], first["process"]) == ("consume", "writer", "main")
    assert seen["findings"][0]["id"] == "slow_thread"
    assert "data" not in seen["summary"]


def test_the_answer_fits_a_screen_and_verbose_has_the_rest(funnel):
    write(funnel, "job.py", JOB)
    watch(funnel, sys.executable, "job.py", status=7)
    assert len(funnel.last.stderr.splitlines()) <= 24
    assert "processes, threads" not in funnel.last.stderr
    watch(funnel, sys.executable, "job.py", options=["--verbose"], status=7)
    assert "processes, threads" in funnel.last.stderr


def test_a_running_job_is_sampled_too(funnel):
    write(funnel, "job.py", "def ask():\n    print(flush=True)\n    input()\nask()")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, funnel.folder / "job.py"], **pipes) as job:
        job.stdout.readline()
        done = funnel("watch", "--pid", job.pid, "--duration=1", "-o", funnel.output)
        may_read = os.access(f"/proc/{job.pid}/mem", os.R_OK) and not (YAMA and os.getuid())
        job.communicate(b"\n")
    seen = json.loads(funnel.output.read_text())
    assert 0 < seen["steady"]["private_bytes"] < seen["steady"]["resident_bytes"]
    assert ("ask (job.py:3)" if may_read else "Run Funnel as root") in " ".join(done.stdout.split())


def test_without_its_memory_the_loop_still_comes(funnel):
    code = """\
        import ctypes, sys, time
        sys.path.insert(0, sys.argv[1])
        import funnel_bench
        set_dumpable = 4
        ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0)
        import os
        if os.fork():
            os.wait()
        else:
            for _ in range(50):
                time.sleep(0.02)
                funnel_bench.step()
        """
    write(funnel, "job.py", code)
    # Root may read any process, unless it gives that up.
    drop = [] if os.getuid() else ["setpriv", "--bounding-set=-sys_ptrace"]
    job = [sys.executable, "-B", "job.py", funnel.source / "python"]
    done = plainly(funnel, *drop, funnel.program, "watch", "-o", funnel.output, "--", *job)
    seen = json.loads(funnel.output.read_text())
    assert seen["loop"]["steps"] == 50
    assert "may not read the job's memory" in " ".join(done.stderr.split())
