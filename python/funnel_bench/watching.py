"""funnel watch, for the code inside a with statement, and steps for a loop that it cannot find."""

from __future__ import annotations

import json
import linecache
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from . import probe
from .program import Finished, start
from .results import Diagnosis, read, saved_file


def step(items: int = 0) -> None:
    """Marks the end of a step that had this many items. It does nothing outside Funnel."""
    # The second is the probe that funnel put into this Python as it started.
    for running in (probe, sys.modules.get("funnel_probe")):
        if running:
            running.step(items)


def cell_names() -> dict[str, str]:
    """What a notebook calls the temporary files that its cells are compiled from."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    name_of = getattr(getattr(shell, "compile", None), "format_code_name", None)
    names = {file: name_of(file) for file in list(linecache.cache)} if name_of else {}
    return {file: name[1] for file, name in names.items() if name}


@contextmanager
def with_variables(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def watch(
    output: str | os.PathLike[str] | None = None, *, quiet: bool = False
) -> Iterator[Diagnosis]:
    """Says what held the code inside it back, even if that raised or was interrupted.

    The Diagnosis that it gives is filled in at the end. Start iterating over a loader inside it.
    """
    diagnosis = Diagnosis({}, b"", "It is still being watched.")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        file = Path(output or Path(folder, "watch.json")).expanduser()
        process = stack.enter_context(
            start(["watch", "--from-python", f"--output={file}"], **pipes)
        )
        assert process.stdout
        if not (line := process.stdout.readline()):
            errors = process.communicate()[1]
            raise Finished(process.returncode, "", errors).error()
        try:
            # Workers that are spawned, and not forked, find the probe through the variables.
            variables = {**json.loads(line), "FUNNEL_PROBE_READER": str(process.pid)}
            with with_variables(variables), probe.Running(cell_names()):
                yield diagnosis
        finally:
            # A word, since forked workers that live on keep the pipe open.
            text, errors = process.communicate("end\n")
            if process.returncode != 0:
                raise Finished(process.returncode, text, errors).error()
            saved = saved_file(file, errors)
            vars(diagnosis).update(vars(read(saved, text)))
            if saved != file:
                print(errors, end="", file=sys.stderr)
            if not quiet:
                print(text, end="")
