"""funnel boost, for a notebook."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from .program import Finished, start
from .watching import with_variables


def remove(file: str, pid: int) -> None:
    if os.getpid() == pid:
        Path(file).unlink(missing_ok=True)


def probe_beside(site: Path) -> Any:
    """Under the name that it has in a spawned worker, since batches are pickled with that."""
    if "funnel_probe" not in sys.modules:
        spec = spec_from_file_location("funnel_probe", site.parent / "__init__.py")
        assert spec and spec.loader
        module = sys.modules["funnel_probe"] = module_from_spec(spec)
        spec.loader.exec_module(module)
    return import_module("funnel_probe.boost")


class Boost:
    """Print it to see what has run fast so far. In a with statement, it stops at the end."""

    def __init__(self, flags: list[str], quiet: bool) -> None:
        descriptor, file = tempfile.mkstemp(prefix="funnel-boost-")
        os.close(descriptor)
        self._pid, self._quiet, self._is_on = os.getpid(), quiet, True
        weakref.finalize(self, remove, file, self._pid)
        self._arguments = ["boost", f"--from-python={file}", *flags]
        variables = self._ask()["variables"]
        probe = probe_beside(Path(variables["PYTHONPATH"].partition(":")[0]))
        self._changes = ExitStack()
        # Workers that are spawned, and not forked, find it through the variables.
        self._changes.enter_context(with_variables(variables))
        self._changes.enter_context(probe.Running(variables))
        atexit.register(self.stop)

    def _ask(self) -> Any:
        process = start(self._arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        if process.returncode != 0:
            raise Finished(process.returncode, output, errors).error()
        return json.loads(output)

    @property
    def boosted(self) -> list[dict[str, Any]]:
        """As funnel boost -o saves it."""
        return list(self._ask()["report"]["boosted"])

    def stop(self) -> None:
        """Workers that are running stay as they are."""
        if self._is_on and os.getpid() == self._pid:
            self._is_on = False
            atexit.unregister(self.stop)
            self._changes.close()
            if not self._quiet:
                print(self, end="", file=sys.stderr)

    def __repr__(self) -> str:
        return str(self._ask()["text"])

    def __enter__(self) -> Boost:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


LATEST: list[Boost] = []


def boost(*, scaled: bool = False, check: bool = False, quiet: bool = False) -> Boost:
    """Speeds up this process's decoding and transforms from now on, and those of its new workers.

    A second call, as when a cell is run again, takes the place of the first.
    """
    while LATEST:
        LATEST.pop().stop()
    LATEST.append(Boost(["--scaled"] * scaled + ["--check"] * check, quiet))
    return LATEST[0]
