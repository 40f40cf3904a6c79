"""funnel watch on real processes. Its verdicts go by what a job asks for, whatever else runs."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="it needs an idle core")
SPIN = "while True: pass"
READY = "print(flush=True)\n"


@pytest.fixture
def start(funnel):
    """Starts Python code, and waits for its first line."""
    jobs = []

    def started(code):
        prelude = "import ctypes, hashlib, mmap, os, subprocess, sys, threading, time\n"
        command = [sys.executable, "-c", prelude + code]
        keys = {"stdout": subprocess.PIPE, "cwd": funnel.folder, "start_new_session": True}
        jobs.append(subprocess.Popen(command, **keys))
        jobs[-1].stdout.readline()
        return jobs[-1]

    yield started
    for job in jobs:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.communicate()


def watch(funnel, job, seconds=1.2, options=()):
    done = funnel("watch", "--json", "--pid", job.pid, "--duration", seconds, *options)
    document = json.loads(done.stdout)
    assert job.poll() is None
    return document


def ids(document):
    return {finding["id"] for finding in document["findings"]}


@needs_two_cpus
def test_one_busy_thread(funnel, start):
    document = watch(funnel, start(READY + SPIN), options=["--no-probe"])
    assert document["bound"] == "cpu"
    assert "single_thread" in ids(document)
    assert document["next_command"].startswith("funnel advise ")


@needs_two_cpus
def test_a_busy_worker_beside_an_idle_core(funnel, start):
    document = watch(funnel, start(f"if os.fork(): os.wait()\n{READY}{SPIN}"))
    assert document["bound"] == "cpu"
    assert "too_few_workers" in ids(document)


def test_workers_too_short_lived_to_be_seen(funnel, start):
    code = f"""{READY}
for _ in range(2):
    os.fork()
while True:
    if os.fork() == 0:
        sum(range(500_000))
        os._exit(0)
    os.wait()
"""
    assert watch(funnel, start(code))["bound"] == "cpu"


def test_direct_reads(funnel, start):
    with (funnel.folder / "data").open("wb") as file:
        file.write(os.urandom(16 << 20))
        os.fsync(file.fileno())
    probe = subprocess.run(["stat", "-fc", "%T", funnel.folder], capture_output=True, text=True)
    if probe.stdout.strip() in ("tmpfs", "ramfs", "zfs"):
        pytest.skip("this file system does not read from a disk directly")
    code = f"""
file, block = os.open("data", os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 16 << 20)
{READY}
while True: os.preadv(file, [block], 0)
"""
    document = watch(funnel, start(code))
    assert document["bound"] == "disk"
    assert document["steady"]["read_bytes_per_second"] > 0


def test_asleep_and_with_brackets_in_its_name(funnel, start):
    code = f"ctypes.CDLL(None).prctl(15, b'a) R 1 (b\\n', 0, 0, 0)\n{READY}time.sleep(99)"
    document = watch(funnel, start(code))
    assert (document["bound"], ids(document)) == ("waiting", {"idle"})
    assert document["steady"]["processes"] == 1


def test_sixteen_threads_on_two_cores(funnel, start):
    code = f"""
os.sched_setaffinity(0, {CPUS[:2]})
for _ in range(16):
    threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha256", b"", b"", 2**30)).start()
{READY}"""
    document = watch(funnel, start(code))
    assert document["bound"] == "cpu"
    assert "oversubscribed" in ids(document)


@needs_two_cpus
def test_forked_workers_that_are_all_pinned_to_one_core(funnel, start):
    code = f"""
if os.fork(): os.wait()
os.sched_setaffinity(0, [{CPUS[0]}])
if os.fork(): {READY}{SPIN}"""
    document = watch(funnel, start(code))
    assert (document["bound"], document["usable_cores"]) == ("cpu", 1)
    assert "narrow_affinity" in ids(document)
    assert document["affinity"]["busy_threads"] == str(CPUS[0])


@needs_two_cpus
def test_pinned_workers_beside_a_busy_main_process(funnel, start):
    code = f"""
for _ in range(3):
    if os.fork() == 0:
        os.sched_setaffinity(0, [{CPUS[0]}])
        {SPIN}
{READY}{SPIN}"""
    assert "narrow_affinity" in ids(watch(funnel, start(code)))


def test_an_idle_server_is_asked_for_traffic(funnel, start):
    wake = "import signal; signal.signal(signal.SIGUSR1, lambda *_: None)\n"
    server = start(f"{wake}{READY}signal.pause()\n{SPIN}")
    watching = funnel.start("watch", "--json", "--pid", server.pid, "--duration", 7)
    assert any("send it requests" in line for line in watching.stderr)
    server.send_signal(signal.SIGUSR1)
    document = json.loads(watching.communicate()[0])
    assert document["bound"] == "cpu"
    assert document["before_traffic"]["cores_used"] < 0.05


def test_a_process_that_ends_or_is_gone(funnel, start):
    job = start(f"{READY}time.sleep(99)")
    watching = funnel.start("watch", "--pid", job.pid)
    watching.stderr.readline()
    job.kill()
    assert "has ended" in watching.stderr.read()
    assert watching.wait() == 0
    job.wait()
    assert f"no process {job.pid}" in funnel("watch", "--pid", job.pid, status=2).stderr


def test_ctrl_c_gives_the_verdict_so_far_and_spares_the_process(funnel, start):
    job = start(f"{READY}time.sleep(99)")
    watching = funnel.start("watch", "--pid", job.pid)
    watching.stderr.readline()
    watching.send_signal(signal.SIGINT)
    assert "GPU: " in watching.communicate()[0]
    assert (watching.returncode, job.poll()) == (130, None)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_users_process_gets_a_partial_answer(funnel, start):
    job = start(READY + SPIN)
    # By descriptor, since the other user may not enter the build's folder.
    with funnel.program.open("rb") as program:
        command = [f"/proc/self/fd/{program.fileno()}", "watch", "--json", "--duration=0.6"]
        keys = {"user": 65534, "pass_fds": [program.fileno()], "capture_output": True, "cwd": "/"}
        done = subprocess.run([*command, f"--pid={job.pid}"], **keys)
    if done.returncode == 127:
        pytest.skip("the other user cannot read this build's libraries")
    document = json.loads(done.stdout)
    assert (document["bound"], document["gpu"]["state"]) == ("cpu", "unknown")
    assert "not_permitted" in ids(document)
    assert document["steady"]["read_bytes_per_second"] is None


def test_a_command_keeps_its_streams_arguments_and_status(funnel):
    script = 'cat; echo "$@"; echo oops >&2; exit 7'
    command = ["sh", "-c", script, "sh", "--json", "--", "-o"]
    job = funnel.start("watch", "-o", "w.json", "--", *command, stdin=subprocess.PIPE)
    out, err = job.communicate("typed\n")
    assert (out, job.returncode) == ("typed\n--json -- -o\n", 7)
    assert err.startswith("oops\n")
    saved = json.loads((funnel.folder / "w.json").read_text())
    kept = [*command[:2], "<hidden>", *command[3:]]
    assert (saved["exit_status"], saved["command"], saved["certain"]) == (7, kept, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_signals_are_passed_on(funnel, number):
    code = f"import signal; signal.signal({number}, signal.SIG_DFL)\n{READY}signal.pause()"
    job = funnel.start("watch", "--", sys.executable, "-c", code)
    job.stdout.readline()
    job.send_signal(number)
    assert "GPU: " in job.communicate()[1]
    assert job.returncode == 128 + number


@pytest.mark.parametrize("receivers", ["funnel", "group", "funnel group", "group funnel"])
def test_the_job_gets_a_signal_once(funnel, receivers):
    code = f"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
for _ in range(2):
    {READY}
    signal.sigwait([signal.SIGINT])
    print(signal.sigtimedwait([signal.SIGINT], 1), flush=True)
"""
    # The probe's thread would take a signal that comes before the wait.
    command = ["watch", "--no-probe", "--", sys.executable, "-c", code]
    job = funnel.start(*command, start_new_session=True)
    # A signal for Funnel alone must still be passed on afterwards.
    for turn in (receivers, "funnel"):
        job.stdout.readline()
        for receiver in turn.split():
            (os.kill if receiver == "funnel" else os.killpg)(job.pid, signal.SIGINT)
        assert job.stdout.readline() == "None\n"
    job.communicate()


def test_a_duration_ends_each_rerun(funnel):
    job = ["--", "sh", "-c", "echo $OMP_NUM_THREADS; sleep 999"]
    done = funnel("watch", "--threads=1,2", "--duration=2.5", "-o", "w.json", *job)
    assert done.stdout == "1\n2\n"
    # Both took the same time, which says nothing of their speed.
    assert "×" not in done.stderr
    assert "fewest inner threads" not in done.stderr
    runs = json.loads((funnel.folder / "w.json").read_text())["thread_runs"]
    assert [run["exit_status"] for run in runs] == [None, None]


def test_a_duration_ends_the_watching_and_not_the_command(funnel):
    job = funnel.start("watch", "--duration=0.3", "--", "cat", stdin=subprocess.PIPE)
    assert any("GPU: " in line for line in job.stderr)
    assert job.communicate("still here")[0] == "still here"
    assert job.returncode == 0


def test_its_own_failures(funnel):
    assert "no-such-program" in funnel("watch", "--", "no-such-program", status=127).stderr
    funnel("watch", "--", funnel.folder, status=126)
    funnel("watch", "--threads=0", "--", "true", status=125)
    funnel("watch", "-o", "a/b/c/w.json", "--", "touch", "ran", status=125)
    assert not (funnel.folder / "ran").exists()
    assert "--pid" in funnel("watch", "1234", status=2).stderr
    funnel("watch", "--threads=1", status=2)


def test_a_job_is_rerun_under_each_thread_limit_until_it_fails(funnel):
    script = "echo $OMP_NUM_THREADS $MKL_NUM_THREADS; test $OMP_NUM_THREADS != 4"
    done = funnel("watch", "--threads=1,2,4,8", "-o", "w.json", "--", "sh", "-c", script, status=1)
    assert done.stdout == "1 1\n2 2\n4 4\n"
    assert "wall time" in done.stderr
    assert "OPENBLAS_NUM_THREADS=" in done.stderr
    runs = json.loads((funnel.folder / "w.json").read_text())["thread_runs"]
    assert [(run["threads"], run["exit_status"]) for run in runs] == [(1, 0), (2, 0), (4, 1)]


def test_a_job_that_ends_at_once_gets_no_figures_and_no_blame(funnel):
    done = funnel("watch", "--", "true")
    # A busy machine can stretch even this job past the limit.
    judged = "too short to judge" not in done.stderr
    assert ("cores used" in done.stderr) == judged
    assert judged or "busy_machine" not in done.stderr
