"""Runs clang-tidy on source files. Usage: tidy.py BUILD_DIR JOBS FILE...

Most of its time goes to parsing the libraries' headers, so the files of one folder that are
compiled alike are first checked as one. If that finds anything, which may only be a clash between
their private names, they are checked one by one, and that decides.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Unlike earlier versions, 22 does not run its checks over system headers.
# Deprecations are left to GCC, since Clang reports them inside GCC's own std::stable_sort.
TIDY = [
    "clang-tidy-22",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-deprecated-declarations",
]
CONFIG = Path(__file__).resolve().parents[2] / ".clang-tidy"
# An #undef makes the check for repeated includes start afresh.
SEPARATOR = "\n#undef FUNNEL_END_OF_FILE\n"

Flags = tuple[str, ...]


def flags_by_file(build: Path) -> dict[Path, Flags]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def is_clean_as_one(files: list[Path], flags: Flags) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as joined:
        # Not #include, since some checks look only at the main file.
        joined.write(SEPARATOR.join(file.read_text() for file in files))
        joined.flush()
        command = [*TIDY, f"--config-file={CONFIG}", joined.name, "--", *flags]
        command += ["-iquote", str(files[0].parent)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        finding = done.stdout.partition("error: ")[2].partition("\n")[0]
        print(f"Checking {files[0].parent} file by file, which is slow, for: {finding}", flush=True)
    return done.returncode == 0


def is_clean(file: Path, build: Path) -> bool:
    done = subprocess.run([*TIDY, "-p", str(build), str(file)], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    build, jobs = Path(sys.argv[1]), int(sys.argv[2])
    flags = flags_by_file(build)
    groups: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for name in sys.argv[3:]:
        file = Path(name).resolve()
        groups[file.parent, flags.get(file, ())].append(file)

    def left_to_check(key: tuple[Path, Flags]) -> list[Path]:
        files, group_flags = groups[key], key[1]
        can_join = len(files) > 1 and bool(group_flags)
        return [] if can_join and is_clean_as_one(files, group_flags) else files

    with ThreadPoolExecutor(jobs) as pool:
        checks = [
            pool.submit(is_clean, file, build)
            for files in pool.map(left_to_check, groups)
            for file in files
        ]
        return 0 if all(check.result() for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
