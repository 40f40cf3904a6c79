"""Answers the plugin's requests: first as the process that loads the code, then as a worker."""

from __future__ import annotations

import contextlib
import faulthandler
import hashlib
import io
import json
import os
import platform
import random
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

from funnel_probe import gpu

from . import calls, errors, loaders, loading, parts, roles, sources
from .channel import Channel, as_json

LIBRARIES = (
    "torch",
    "torchvision",
    "timm",
    "albumentations",
    "jax",
    "tensorflow",
    "cv2",
    "PIL",
    "numpy",
)


def versions() -> str:
    found = [(name, getattr(sys.modules.get(name), "__version__", "")) for name in LIBRARIES]
    return ", ".join(
        f"{name} {version}"
        for name, version in [("Python", platform.python_version()), *found]
        if version
    )


def call_if_imported(module: str, function: str, argument: int) -> None:
    if hasattr(sys.modules.get(module), function):
        getattr(sys.modules[module], function)(argument)


class Server:
    """Each public method is a request."""

    role: roles.Role
    _call: calls.Calls

    def __init__(self, fd: int) -> None:
        self._channel = Channel(fd)

    def load(self, request: dict[str, Any], _: list[int]) -> dict[str, Any]:
        if "torch" in request:
            errors.require_pytorch()
            from .torch_model import Step

            step = Step(**request["torch"])
            self.role = roles.Model(step, request)
            return {"facts": {"library": versions(), "interpreter": sys.executable, **step.facts}}
        file = Path(os.fsdecode(bytes.fromhex(request["file"])))
        with sources.opened_files() as opened:
            self.role = roles.ROLES[request["role"]](loading.load(file, request["name"]), request)
        gives_batches = isinstance(self.role, roles.Dataset) and self.role.gives_batches
        if not gives_batches:
            parts.time_composes()
        # The threads of tf.data, DALI and their like do not survive a fork.
        is_forkable = (
            not isinstance(self.role, roles.Dataset)
            or not gives_batches
            or loaders.is_data_loader(self.role.items)
            or loaders.gives_items(self.role.items)
        )
        return {
            "facts": {
                "library": versions(),
                "interpreter": sys.executable,
                "source_sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
                **sources.file_facts(file, request["arguments"], opened),
            },
            # Neither CUDA nor OpenMP's pool survives a fork.
            "can_fork": is_forkable and request["threads"] == 1 and gpu.running_driver() is None,
            "dataset": self.role.describe() if isinstance(self.role, roles.Dataset) else {},
        }

    def name(self, request: dict[str, Any], _: list[int]) -> dict[str, Any]:
        assert isinstance(self.role, roles.Dataset)
        return {"name": self.role.file_of(request["index"]) or f"item {request['index']}"}

    def fork(self, _: dict[str, Any], fds: list[int]) -> dict[str, Any]:
        flush()
        pid = os.fork()
        if pid == 0:
            self._channel = Channel(fds[0])
            self._serve()
        os.close(fds[0])
        return {"pid": pid}

    def reap(self, request: dict[str, Any], _: list[int]) -> dict[str, Any]:
        os.kill(request["pid"], signal.SIGKILL)
        return {"ended": os.waitpid(request["pid"], 0)[1]}

    def start(self, request: dict[str, Any], fds: list[int]) -> dict[str, Any]:
        """Prepares as a DataLoader's worker does."""
        call_if_imported("torch", "set_num_threads", self.role.settings["threads"])
        call_if_imported("cv2", "setNumThreads", self.role.settings["threads"])
        random.seed(request["seed"])
        call_if_imported("torch", "manual_seed", request["seed"])
        call_if_imported("numpy.random", "seed", request["seed"] % 2**32)
        parts.CLOCK.take()
        self._call = calls.Calls(self.role, request, *fds)
        return {}

    def stop(self, _request: dict[str, Any], _: list[int]) -> dict[str, Any]:
        if self._call.loader:
            self._call.loader.stop()
        return {}

    def clock(self, _request: dict[str, Any], _: list[int]) -> dict[str, Any]:
        """It comes before each timed slice."""
        flush()
        if self._call.loader:
            self._call.loader.drop_what_is_ahead()
        return {"cpu_ns": self._call.cpu_ns()}

    def _serve(self) -> NoReturn:
        try:
            while True:
                message, fds = self._channel.receive()
                try:
                    if message[0] == 0:
                        reply = self._call(message, fds)
                    else:
                        request = json.loads(message)
                        reply = as_json(getattr(self, request["do"])(request, fds))
                except BaseException as error:
                    flush()
                    reply = as_json(errors.reply_for(error))
                self._channel.send(reply)
        except (EOFError, ConnectionError):
            flush()
            # Threads of the user's must not keep the process alive.
            os._exit(0)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def main(fd: int) -> NoReturn:
    # Nothing else beside this package is for the user's code to import.
    del sys.path[0]
    faulthandler.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    Server(fd)._serve()
