"""Which of the user's functions a stage's time goes to, from the probe's samples."""

from __future__ import annotations

import importlib
import json
import os
import socket
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

# It lies beside this package, under whichever name that has.
PROBE = __name__.rpartition(".")[0].replace("worker", "probe")
hooks, recorders, samplers = (
    importlib.import_module(f"{PROBE}.{name}") for name in ("hooks", "recorder", "sampler")
)
MOST_FUNCTIONS = 8


def start_sampling(address: str) -> tuple[Any, Any]:
    recorder = recorders.Recorder(address)
    sampler = samplers.Sampler(recorder)
    sampler.start()
    return recorder, sampler


def sample_loader_worker(address: str) -> None:
    recorder, sampler = start_sampling(address)
    wrap = hooks.LoaderHooks(recorder, sampler.stop).wrap_fetch
    fetchers = sys.modules["torch.utils.data._utils.fetch"]
    for fetcher in (fetchers._MapDatasetFetcher, fetchers._IterableDatasetFetcher):
        hooks.replace(fetcher, "fetch", wrap)


class Functions:
    """Samples come late and are few, so each call's time is split by the shares so far."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.address = f"funnel-{os.urandom(12).hex()}"
        self._socket.bind("\0" + self.address)
        self._sampled: Counter[str] = Counter()
        self._working = 0.0
        self._shares: dict[str, float] = {}
        self._next_look = 0.0
        self._recorder: Any = None

    def sample_this_process(self) -> None:
        self._recorder = start_sampling(self.address)[0]
        self.switch("idle")

    def switch(self, phase: str) -> None:
        if self._recorder:
            self._recorder.switch("", phase)

    def _take(self, message: dict[str, Any]) -> None:
        for _, _, (frames, _, _), seconds in message["samples"]:
            name, file, _ = frames[0]
            if file != "<string>":
                self._sampled[f"{name} ({Path(file).name})"] += seconds
        self._working += sum(
            amount for _, name, amount in message.get("counts", ()) if name == "fetch"
        )

    def split(self, seconds: float) -> dict[str, float]:
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + 0.05
            with suppress(BlockingIOError, ValueError):
                while True:
                    self._take(json.loads(self._socket.recv(1 << 18)))
            total = max(self._working, sum(self._sampled.values()))
            self._shares = {
                name: own / total for name, own in self._sampled.most_common(MOST_FUNCTIONS)
            }
        return {name: share * seconds for name, share in self._shares.items()}
