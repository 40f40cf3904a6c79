"""A script under run, advise or watch --threads cannot change the user's files, and cannot tell."""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import changes_files
import pytest
from conftest import BUILD, Funnel, eventually, is_gone, state_of

FIRST, _, LAST = os.environ.get("FUNNEL_TEST_SEEDS", "1-24").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
NOBODY = 65534


class Home:
    """A user's folder, with a copy of Funnel that this user can reach."""

    def __init__(self, top, user):
        self.top, self.user = top, user
        self.keys = {} if user is None else {"user": user, "group": user, "extra_groups": []}
        for part in ("bin/funnel", "lib/funnel/funnel-protect", "lib/funnel/protect/preload.so"):
            (top / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / part, top / part)
        probe = "lib/funnel/python/funnel_probe"
        shutil.copytree(BUILD / probe, top / probe)
        self.job = [sys.executable, "-B", shutil.copy(changes_files.__file__, top)]
        self.work, self.temporary = top / "home/work", top / "home/tmp"
        self.env = Funnel(top, top).env | {"TMPDIR": str(self.temporary)}

    def fill(self, seed):
        shutil.rmtree(self.top / "home", ignore_errors=True)
        self.work.mkdir(parents=True)
        self.temporary.mkdir()
        changes_files.make_tree(self.work, random.Random(seed))
        os.mkfifo(self.top / "home/steps")
        for path in self.top.glob("home/**/*") if self.user else []:
            os.lchown(path, self.user, self.user)

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = list(map(str, command))
        return subprocess.Popen(words, cwd=self.work, env=self.env, **pipes, **self.keys)

    def funnel(self, *arguments):
        return self.start(self.top / "bin/funnel", *arguments)


@pytest.fixture(scope="module", params=["root", "another user"])
def home(request):
    is_root = os.geteuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("the tests do not run as root")
    with tempfile.TemporaryDirectory() as top:
        Path(top).chmod(0o755)
        home = Home(Path(top), NOBODY if is_root and request.param != "root" else None)
        home.fill(0)
        try:
            home.start(*home.job, 0, 0).communicate()
        except PermissionError:
            pytest.skip("the other user cannot run this Python")
        yield home


@pytest.mark.parametrize("seed", SEEDS)
def test_each_start_sees_what_it_would_have_seen_unprotected(home, seed):
    job = [*home.job, seed, 200]
    home.fill(seed)
    before = state_of(home.work)
    protected, errors = home.funnel("watch", "--threads=1,2", "--", *job).communicate()
    assert state_of(home.work) == before
    assert list(home.temporary.iterdir()) == []

    plain = home.start(*job).communicate()[0].splitlines()
    assert len(plain) == 201
    assert state_of(home.work) != before
    assert protected.splitlines() == 2 * plain, errors


def processes_in(folder):
    def is_there(link):
        try:
            return link.readlink().is_relative_to(folder) and not is_gone(link.parent.name)
        except OSError:
            return False

    return [int(link.parent.name) for link in Path("/proc").glob("[0-9]*/cwd") if is_there(link)]


ENDINGS = ["done", "crash", "no loop", "SIGINT", "SIGTERM", "SIGKILL", "SIGKILL of the tracer too"]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_files_survive_a_stop_at_any_moment(home, seed):
    ending, steps = ENDINGS[seed % len(ENDINGS)], random.Random(seed).randint(1, 300)
    home.fill(seed)
    before = state_of(home.work)
    job = [*home.job, seed, *{"done": [steps], "crash": [steps, "crash"]}.get(ending, [10**9])]
    # With no -o, Funnel has a lock file and a new folder of its own there.
    output = ["-o", home.temporary / "out.json"] if "SIG" not in ending or "too" in ending else []
    timeout = ["--loop-timeout=3"] if ending == "no loop" else []
    shell = ["sh", "-c", 'ulimit -c unlimited; setsid sleep 999 & exec "$@" >../steps', "sh"]
    funnel = home.funnel(["run", "advise"][seed % 2], *output, *timeout, "--", *shell, *job)
    with (home.top / "home/steps").open() as lines:
        assert len(list(itertools.islice(lines, steps))) == steps or ending == "no loop"
        if ending.startswith("SIG"):
            funnel.send_signal(signal.Signals[ending.split()[0]])
        for pid in processes_in(home.work) if "too" in ending else []:
            subprocess.run(
                ["sh", "-c", f"grep -qx file-protector /proc/{pid}/comm && kill -9 {pid}"]
            )
        lines.read()
    errors = funnel.communicate()[1]
    status = -signal.SIGKILL if "KILL" in ending else 130 if "SIG" in ending else 1
    assert funnel.returncode == status, errors
    if "KILL" in ending:
        eventually(lambda: not processes_in(home.work))
    assert not processes_in(home.work)
    assert state_of(home.work) == before
    assert "too" in ending or {path.name for path in home.temporary.iterdir()} <= {"out.json"}


def protected(funnel, code, *arguments, **keys):
    """Runs Python code, checks that the folder is unchanged, and gives the words it printed."""
    before = state_of(funnel.folder)
    job = [sys.executable, "-c", "import os, subprocess, sys\n" + textwrap.dedent(code), *arguments]
    funnel.last = funnel("watch", "--threads=1", "--", *job, **keys)
    assert state_of(funnel.folder) == before
    return funnel.last.stdout.split()


def test_a_static_program_is_covered_and_a_new_one_can_be_run(funnel):
    (funnel.folder / "model").write_text("old")
    (funnel.folder / "save.c").write_text("""
        #include <stdio.h>
        int main(void) {
          FILE* file = fopen("model", "a");
          fputs("new", file), fclose(file), rename("model", "moved");
          char text[9];
          return puts(fgets(text, 9, fopen("moved", "r"))) < 0 || fopen("model", "r");
        }""")
    code = "subprocess.run('cc -static save.c -o save && ./save', shell=True, check=True)"
    assert protected(funnel, code) == ["oldnew"]


def test_databases_maps_and_attributes(funnel):
    make = "import sqlite3; db = sqlite3.connect('runs.db', isolation_level=None)\n"
    table = (
        "db.executescript('pragma journal_mode=wal; create table t(x); insert into t values(1)')"
    )
    subprocess.run([sys.executable, "-c", make + table], cwd=funnel.folder, check=True)
    with (funnel.folder / "sparse").open("wb") as file:
        file.write(b"old")
        file.truncate(10**6)
    code = """
        db.execute("insert into t values(2)")
        print(*sqlite3.connect("runs.db").execute("select sum(x) from t").fetchone())
        import mmap
        reader = os.open("sparse", os.O_RDONLY)
        os.fchmod(reader, 0o600), os.utime(reader, (1, 1)), os.chmod(".", 0o700)
        with open(f"/proc/self/fd/{reader}", "r+b") as file:
            mmap.mmap(file.fileno(), 0)[:1] = b"b"
        os.fchmod(reader, 0o600), os.utime("sparse", (5, 5))
        print(open("sparse").read(3), os.path.getsize("sparse"), os.path.getmtime("sparse"))
    """
    mode = funnel.folder.stat().st_mode
    assert protected(funnel, make + textwrap.dedent(code)) == ["3", "bld", "1000000", "5.0"]
    assert funnel.folder.stat().st_mode == mode


def test_processes_share_sockets_memory_and_new_modules(funnel):
    code = """
        import multiprocessing, socket
        open("made.py", "w").write("def twice(x): return 2 * x")
        import made
        for method in ("fork", "spawn", "forkserver"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.apply(made.twice, [2]))
        os.mkdir("long" * 30), os.chdir("long" * 30)
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind("socket"), server.listen(), client.connect("socket"), client.send(b"sent")
        print(server.accept()[0].recv(9).decode(), *os.listdir())
        posts = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        posts.bind("posts"), posts.sendto(b"posted", "posts"), print(posts.recv(9).decode())
    """
    assert protected(funnel, code) == ["4", "4", "4", "sent", "socket", "posted"]


def test_a_new_script_runs_under_a_new_interpreter(funnel):
    code = """
        os.symlink("/bin/sh", "shell")
        open("launch", "w").write(f"#!{os.getcwd()}/shell -u\\necho $0 $1 ${{PYTHONPATH##*:}}")
        os.chmod("launch", 0o755)
        subprocess.run(["./launch", "word"], env={"PYTHONPATH": "own"})
    """
    assert protected(funnel, code) == [str(funnel.folder / "launch"), "word", "own"]


def test_paths_by_way_of_a_new_folder_or_a_changed_link(funnel):
    for name in ("data/cat/1", "data/dog/2", "e1/weights", "e2/weights"):
        (funnel.folder / name).parent.mkdir(parents=True)
        (funnel.folder / name).write_text(name)
    (funnel.folder / "latest").symlink_to("e1")
    (funnel.folder / "resume").symlink_to("latest")
    code = "os.system(sys.argv[1])"
    shell = "mkdir run; cd run; touch ../data/cat/3; find ../data -type f | wc -l"
    assert protected(funnel, code, shell) == ["3"]
    assert protected(funnel, code, "ln -sfn e2 latest; cat resume/weights") == ["e2/weights"]


def test_what_a_killed_tracer_left_is_removed_by_the_next_run(funnel, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    funnel.env["TMPDIR"] = str(temporary)
    for name in (".funnel-writes-abcdef", ".funnel-of-the-users"):
        (temporary / name / "inside").mkdir(parents=True)
        os.utime(temporary / name, (0, 0))
    protected(funnel, "os.mkdir('new')")
    assert [path.name for path in temporary.iterdir()] == [".funnel-of-the-users"]


def test_a_large_folder_can_be_emptied_while_it_is_listed(funnel):
    for number in range(3000):
        (funnel.folder / f"old-{number}").touch()
    code = """
        for number in range(3000):
            open(f"new-{number}", "w").close()
        print(len([os.remove(entry) for entry in os.scandir()]), len(os.listdir()))
    """
    assert protected(funnel, code) == ["6000", "0"]


def test_a_write_goes_to_the_file_system_that_it_was_meant_for(funnel):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        code = """
            for folder in (".", sys.argv[1]):
                open(folder + "/new", "w").close()
                print(os.stat(folder + "/new").st_dev == os.stat(folder).st_dev)
        """
        assert protected(funnel, code, folder) == ["True", "True"]
        assert list(Path(folder).iterdir()) == []


def test_the_users_shared_memory_is_protected_too(funnel):
    with tempfile.NamedTemporaryFile(dir="/dev/shm", buffering=0) as file:
        file.write(b"old")
        code = """
            from multiprocessing.shared_memory import SharedMemory
            name = os.path.basename(sys.argv[1])
            made = [SharedMemory(f"{name}-{number}", True, 3) for number in range(3)]
            for memory in (made[2], SharedMemory(name)):
                memory.buf[0] = ord("b")
                print(open("/dev/shm/" + memory.name).read().strip("\\0"))
                memory.unlink()
                print(os.path.exists("/dev/shm/" + memory.name))
        """
        assert protected(funnel, code, file.name) == ["b", "False", "bld", "False"]
        assert [path.read_text() for path in Path("/").glob(file.name[1:] + "*")] == ["old"]


def test_only_whole_new_files_stay_in_a_cache(funnel, tmp_path_factory):
    cache = tmp_path_factory.mktemp("huggingface")
    (cache / "hub").mkdir()
    (cache / "hub/earlier").write_text("earlier")
    funnel.env["HF_HOME"] = str(cache)
    code = """
        os.chdir(os.environ["HF_HOME"] + "/hub"), os.makedirs("model/blobs")
        for name in ("model/blobs/whole", "earlier", "../elsewhere"):
            open("part", "w").write("new"), os.rename("part", name)
        os.mkdir("draft"), open("draft/rows", "w").write("new"), os.rename("draft", "dataset")
        os.mkdir("draft"), open("draft/a", "w"), open("draft/b", "w"), os.rename("draft", "spoilt")
        open("spoilt/a", "w")
        open("model/blobs/half", "w").write("ne"), open("dataset/half", "w").write("ne")
        os.symlink("blobs/whole", "model/weights"), os.symlink("blobs/half", "model/broken")
    """
    protected(funnel, code)
    files = [path for path in cache.rglob("*") if not path.is_dir()]
    assert {path.name: path.read_text() for path in files} == {
        "earlier": "earlier",
        "rows": "new",
        "whole": "new",
        "weights": "new",
    }


def test_trackers_are_off_unless_it_runs_in_place(funnel):
    funnel.env |= {"WANDB_MODE": "online", "MLFLOW_TRACKING_URI": "databricks"}
    job = ["--", "sh", "-c", "echo $WANDB_MODE $MLFLOW_TRACKING_URI | tee written"]
    assert funnel("watch", "--threads=1", *job).stdout == "disabled\n"
    assert not (funnel.folder / "written").exists()
    funnel("watch", "--threads=1", "--in-place", *job)
    assert (funnel.folder / "written").read_text() == "online databricks\n"


def test_the_script_does_not_see_funnels_own_files(funnel):
    script = "ls -A; mkdir results && echo made; false"
    assert "ends with:\nmade\n" in funnel("run", "--", "sh", "-c", script, status=1).stderr
    assert len(list(funnel.folder.glob("results/*"))) == 1


def test_where_ptrace_is_refused_the_script_does_not_start(funnel):
    # A process has only one tracer.
    inner = [funnel.program, "run", "--", "sh", "-c", "echo started >&2; false"]
    done = funnel("watch", "--threads=1", "--", *inner, status=3)
    assert "ptrace is refused" in done.stderr
    assert "--in-place" in done.stderr
    assert "\nstarted" not in done.stderr


@pytest.mark.parametrize("command", [["./srun", "train.py"], ["sh", "-c", "./srun train.py"]])
def test_a_launcher_that_would_get_away_is_not_run(funnel, notes, command):
    (funnel.folder / "srun").write_text("""#!/bin/sh\necho '["ran", 1]' >notes\n""")
    (funnel.folder / "srun").chmod(0o755)
    assert "because it runs srun" in funnel("run", "--", *command, status=3).stderr
    assert notes("ran") == []
    assert not (funnel.folder / "results").exists()
