"""Waits for the GPU, whichever framework has queued work on it.

Frameworks all use a device's primary context, which the driver can be asked about. This never loads
or starts the driver itself.
"""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p, create_string_buffer
from typing import Any

from .errors import BadValue


def running_driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
        return driver if driver.cuDeviceGetCount(byref(c_int())) == 0 else None
    except (OSError, AttributeError):
        return None


class Gpus:
    def __init__(self, driver: ctypes.CDLL) -> None:
        self._driver = driver
        count = c_int()
        self._call("cuDeviceGetCount", byref(count))
        self._devices = [c_int() for _ in range(count.value)]
        for ordinal, device in enumerate(self._devices):
            self._call("cuDeviceGet", byref(device), ordinal)

    def _call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._driver, function)(*arguments)
        if status != 0:
            name = c_char_p()
            self._driver.cuGetErrorName(status, byref(name))
            raise BadValue(f"the GPU reported {(name.value or b'an error').decode()} in {function}")

    def in_use(self) -> list[c_int]:
        devices, active = [], c_int()
        for device in self._devices:
            self._call("cuDevicePrimaryCtxGetState", device, byref(c_uint()), byref(active))
            if active.value:
                devices.append(device)
        return devices

    def synchronise(self, device: c_int) -> None:
        context = c_void_p()
        self._call("cuDevicePrimaryCtxRetain", byref(context), device)
        self._call("cuCtxPushCurrent_v2", context)
        self._call("cuCtxSynchronize")
        self._call("cuCtxPopCurrent_v2", byref(context))
        self._call("cuDevicePrimaryCtxRelease_v2", device)

    def text(self, function: str, device: c_int) -> str:
        text = create_string_buffer(256)
        self._call(function, text, len(text), device)
        return text.value.decode()


class Waiter:
    # Looking for a driver that is not loaded searches the library path, so it is soon given up.
    TRIES = 3

    def __init__(self) -> None:
        self._gpus: Gpus | None = None
        self._calls = 0
        self.facts: dict[str, str] = {}

    def wait_for(self, result: Any) -> None:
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
