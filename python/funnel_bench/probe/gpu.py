"""Waits for the GPU, whichever framework has queued work on it.

Frameworks all use a device's primary context, which the driver can be asked about. This never loads
or starts the driver itself.
"""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p, create_string_buffer
from typing import Any


class GpuError(Exception):
    pass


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
            raise GpuError(f"the GPU reported {(name.value or b'an error').decode()} in {function}")

    def in_use(self) -> list[c_int]:
        devices, active = [], c_int()
        for device in self._devices:
            self._call("cuDevicePrimaryCtxGetState", device, byref(c_uint()), byref(active))
            if active.value:
                devices.append(device)
        return devices

    def _call_on(self, device: c_int, function: str, *arguments: Any) -> None:
        context = c_void_p()
        self._call("cuDevicePrimaryCtxRetain", byref(context), device)
        self._call("cuCtxPushCurrent_v2", context)
        try:
            self._call(function, *arguments)
        finally:
            self._call("cuCtxPopCurrent_v2", byref(context))
            self._call("cuDevicePrimaryCtxRelease_v2", device)

    def synchronise(self, device: c_int) -> None:
        self._call_on(device, "cuCtxSynchronize")

    def free_bytes(self, device: c_int) -> int:
        free = c_size_t()
        self._call_on(device, "cuMemGetInfo_v2", byref(free), byref(c_size_t()))
        return free.value

    def text(self, function: str, device: c_int) -> str:
        text = create_string_buffer(256)
        self._call(function, text, len(text), device)
        return text.value.decode()


def gpus_in_use() -> list[tuple[Gpus, c_int]]:
    gpus = Gpus(driver) if (driver := running_driver()) else None
    return [(gpus, device) for device in gpus.in_use()] if gpus else []


def rocm_devices() -> list[int]:
    """AMD has another driver, so PyTorch is asked."""
    torch = sys.modules.get("torch")
    if not (torch and torch.version.hip and torch.cuda.is_initialized()):
        return []
    return list(filter(torch._C._cuda_hasPrimaryContext, range(torch.cuda.device_count())))


def finish_work() -> None:
    """A GPU's error is left for the job's own next call to find."""
    with suppress(Exception):
        # JAX hands work to other threads, also on the CPU.
        if jax := sys.modules.get("jax"):
            jax.block_until_ready(jax.live_arrays())
    with suppress(Exception):
        for gpus, device in gpus_in_use():
            gpus.synchronise(device)
        for ordinal in rocm_devices():
            sys.modules["torch"].cuda.synchronize(ordinal)


def name() -> str:
    """Empty if the job uses none."""
    with suppress(Exception):
        for gpus, device in gpus_in_use():
            return gpus.text("cuDeviceGetName", device)
        for ordinal in rocm_devices():
            return str(sys.modules["torch"].cuda.get_device_name(ordinal))
    return ""


def free_bytes() -> float:
    """On the fullest of those that the job uses."""
    free = []
    with suppress(Exception):
        free += [gpus.free_bytes(device) for gpus, device in gpus_in_use()]
        free += [sys.modules["torch"].cuda.mem_get_info(one)[0] for one in rocm_devices()]
    return min(free, default=float("inf"))
