"""Waits for the GPU after each of a stage's calls."""

from __future__ import annotations

import sys
from typing import Any

from funnel_probe.gpu import GpuError, Gpus, running_driver

from .errors import BadValue


class Waiter:
    # Looking for a driver that is not loaded searches the library path, so it is soon given up.
    TRIES = 3

    def __init__(self) -> None:
        self._gpus: Gpus | None = None
        self._calls = 0
        self.facts: dict[str, str] = {}

    def wait_for(self, result: Any) -> None:
        try:
            self._wait_for(result)
        except GpuError as error:
            raise BadValue(str(error)) from None

    def _wait_for(self, result: Any) -> None:
        # JAX hands work to other threads, also on the CPU.
        if hasattr(sys.modules.get("jax"), "block_until_ready"):
            sys.modules["jax"].block_until_ready(result)
        self._calls += 1
        if self._gpus is None and self._calls <= self.TRIES and (driver := running_driver()):
            self._gpus = Gpus(driver)
        if self._gpus is None:
            return
        for device in self._gpus.in_use():
            self._gpus.synchronise(device)
            self.facts = self.facts or {
                "resource": "gpu",
                "device": self._gpus.text("cuDeviceGetName", device),
                "pci_bus_id": self._gpus.text("cuDeviceGetPCIBusId", device),
            }
