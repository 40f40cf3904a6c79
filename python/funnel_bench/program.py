"""Finds and runs the program."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, Union

if TYPE_CHECKING:
    from .results import Comparison, Result

# True prints to standard error. A function is given each line.
Progress = Union[bool, Callable[[str], object]]


class FunnelError(Exception):
    """Its text is the program's own message."""


class BadInput(FunnelError):
    """An option, config, dataset or result file is at fault. Nothing was measured."""


class Unavailable(FunnelError):
    """A GPU, back end or library that is needed is missing."""


class Failed(FunnelError):
    """Something ran and failed. `result` has all that was found, if anything was."""

    result: Result | Comparison | None = None


class Finished(NamedTuple):
    status: int
    output: str
    errors: str

    def error(self) -> FunnelError:
        # Progress and warnings come before the message.
        message = ("\n" + self.errors).rpartition("\nfunnel: ")[2].strip()
        kind = {2: BadInput, 3: Unavailable}.get(self.status, Failed)
        return kind(message or f"funnel ended with status {self.status}")


def path_of(name: str = "funnel") -> str:
    """The wheel's own, or else the one on the PATH."""
    own = Path(__file__).parent / "prefix/bin" / name
    found = str(own) if own.exists() else shutil.which(name)
    if found is None:
        raise Unavailable(f"{name} is neither in this package nor on the PATH")
    return found


def start(arguments: list[str], **streams: Any) -> subprocess.Popen[str]:
    # A notebook's environment need not be active, and its Python is the one that is meant.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    return subprocess.Popen(
        [path_of(), *arguments],
        env={**os.environ, "PATH": path},
        encoding="utf-8",
        errors="replace",
        # An interrupt then reaches it once, through this process.
        start_new_session=True,
        **streams,
    )


def call(arguments: list[str], progress: Progress = False) -> Finished:
    lines = []
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with tempfile.TemporaryFile() as output, start(arguments, stdout=output, **streams) as process:
        assert process.stderr
        try:
            for line in process.stderr:
                lines.append(line)
                if callable(progress):
                    progress(line.rstrip("\n"))
                elif progress and not line.startswith(("funnel: ", "Saved ")):
                    print(line, end="", file=sys.stderr, flush=True)
        except BaseException:
            # It saves the points that it has, and stops all that it started.
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
        status = process.wait()
        output.seek(0)
        return Finished(status, output.read().decode(errors="replace"), "".join(lines))


def operand(path: str | os.PathLike[str]) -> str:
    """So that a name is not taken for an option."""
    text = os.fspath(path)
    return "./" + text if text.startswith("-") else text
