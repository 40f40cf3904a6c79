"""A job that changes the files of its folder at random, and prints all that it sees.

Usage: changes_files.py SEED STEPS [crash]. It works through Python, raw system calls and programs.
"""

import ctypes
import errno
import os
import random
import shutil
import stat
import subprocess
import sys
from pathlib import Path

NAMES = ["a", "b", "c", "d"]
LIBC = ctypes.CDLL(None, use_errno=True)
LIBC.fopen.restype = ctypes.c_void_p


def make_tree(folder, rng, depth=0):
    for name in NAMES:
        path, kind = folder / name, rng.random()
        if kind < 0.45 - 0.2 * depth:
            path.mkdir(0o755)
            make_tree(path, rng, depth + 1)
        elif kind < 0.75:
            path.write_text(f"the user's {rng.random()}")
            path.chmod(rng.choice([0o644, 0o644, 0o600, 0o444]))
        elif kind < 0.87:
            path.symlink_to(rng.choice(NAMES))


def contents(folder="."):
    found = {}
    for entry in os.scandir(folder):
        if entry.is_symlink():
            found[entry.name] = "-> " + os.readlink(entry)
        elif entry.is_dir():
            found[entry.name] = contents(entry.path)
        else:
            found[entry.name] = (Path(entry).read_text(), stat.filemode(entry.stat().st_mode))
    return sorted(found.items())


def raw(number, *arguments):
    result = LIBC.syscall(number, *(a.encode() if isinstance(a, str) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def write(path, mode, text):
    with open(path, mode) as file:
        file.write(text)


def use_raw(path, flags, text=None):
    with os.fdopen(raw(2, path, flags, 0o644), "r" if text is None else "a") as file:
        return file.read() if text is None else file.write(text)


def first_byte(path):
    stream = ctypes.c_void_p(LIBC.fopen(path.encode(), b"rb"))
    return stream and (LIBC.fgetc(stream), LIBC.fclose(stream))


def shell(command, *paths):
    done = subprocess.run(["sh", "-c", command, *paths], capture_output=True, text=True)
    return done.returncode != 0, done.stdout


def move_by_link(old, new):
    # A write through one name of a hard link to the user's file does not show at the other.
    if os.access(old, os.W_OK) and not os.path.islink(old):
        os.link(old, new)
        os.remove(old)


def from_inside(folder, action):
    top = os.getcwd()
    os.chdir(folder)
    try:
        return os.path.relpath(os.getcwd(), top), action()
    finally:
        os.chdir(top)


def choices(rng, path, other, text):
    name = rng.choice(NAMES)
    return {
        "write": lambda: write(path, "w", text),
        "append": lambda: write(path, "a", text),
        "update": lambda: write(path, "r+", text),
        "create": lambda: write(path, "x", text),
        "raw append": lambda: use_raw(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, text),
        "truncate": lambda: os.truncate(path, 3),
        "chmod": lambda: os.path.isfile(path) and os.chmod(path, 0o640),
        "mkdir": lambda: os.mkdir(path),
        "makedirs": lambda: os.makedirs(path, exist_ok=True),
        "symlink": lambda: os.symlink(name, path),
        "link": lambda: move_by_link(path, other),
        "rename": lambda: os.rename(path, other),
        "exchange": lambda: raw(316, -100, path, -100, other, 2),
        "remove": lambda: os.remove(path),
        "raw remove": lambda: raw(87, path),
        "rmdir": lambda: os.rmdir(path),
        "rmtree": lambda: rng.random() < 0.3 and shutil.rmtree(path),
        "read": lambda: Path(path).read_text(),
        "raw read": lambda: use_raw(path, os.O_RDONLY),
        "fopen": lambda: first_byte(path),
        "stat": lambda: (stat.filemode(os.stat(path).st_mode), os.path.islink(path)),
        "list": lambda: sorted(os.listdir(path)),
        "inside": lambda: from_inside(path, lambda: (write(name, "a", text), contents(".."))),
        "find": lambda: from_inside(path, lambda: shell("find .. -printf '%p %y\\n' | sort")),
        "programs": lambda: shell(
            rng.choice(
                ['echo x >>"$0"; cat "$0"', 'mv -T "$0" "$1"', 'cp -fT "$0" "$1"; rm -f "$0"']
            ),
            path,
            other,
        ),
    }


def main(seed, steps, ending=""):
    rng = random.Random(seed)
    os.umask(0o022)
    print(contents(), flush=True)
    for step in range(int(steps)):
        path, other = ("/".join(rng.choices(NAMES, k=rng.choice([1, 1, 2, 2, 3]))) for _ in "12")
        path = os.path.abspath(path) if rng.random() < 0.3 else path
        name, action = rng.choice(list(choices(rng, path, other, f"step {step}").items()))
        try:
            outcome = action()
        except OSError as error:
            outcome = errno.errorcode.get(error.errno)
        seen = contents() if step % 10 == 9 else ""
        print(step, name, path, other, repr(outcome), seen, flush=True)
    if ending == "crash":
        os.abort()


if __name__ == "__main__":
    main(*sys.argv[1:])
