"""Messages to and from the plugin, with file descriptors attached.

Those of a timed call are packed as formats.hpp says, and the others are JSON.
"""

from __future__ import annotations

import json
import os
import socket
from array import array
from struct import Struct
from typing import Any, Sequence, Tuple

LARGEST = 65536
REQUEST, REPLY = Struct("16q"), Struct("17q")
# Indexed by FUNNEL_DTYPE_* and FUNNEL_LAYOUT_*.
DTYPES = [
    "bytes",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
]
LAYOUTS = ["", "hwc", "chw"]
DTYPE_CODES = {"": -1, **{name: code for code, name in enumerate(DTYPES)}}
NO_SHAPE = (0,) * 8

# A type, a shape and a layout. Bytes have the type "bytes".
Format = Tuple[str, Sequence[int], str]
NOTHING: Format = ("", (), "")

encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def as_json(message: dict[str, Any]) -> bytes:
    return encode(message).encode(errors="replace")


def unpack_call(message: bytes) -> tuple[int, int, int, int, Format]:
    """The item's index; its data's offset and size; the size of what is attached; the format."""
    _, index, offset, size, attached, dtype, layout, rank, *shape = REQUEST.unpack(message)
    return index, offset, size, attached, (DTYPES[dtype], shape[:rank], LAYOUTS[layout])


def pack_reply(times: tuple[int, int, int], label: int, attached: int, given: Format) -> bytes:
    """The times are nanoseconds: in the user's code, without a core, and on the CPU so far."""
    dtype, shape, layout = given
    rank = len(shape)
    codes = DTYPE_CODES[dtype], LAYOUTS.index(layout), rank, *shape, *NO_SHAPE[rank:]
    return REPLY.pack(0, *times, label, attached, *codes)


class Channel:
    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self._socket = socket.socket(fileno=fd)
        self._socket.setblocking(True)
        self._buffer = memoryview(bytearray(LARGEST))
        # A copy in a forked process would hide this one's death from the plugin.
        os.register_at_fork(after_in_child=self._socket.close)

    def receive(self) -> tuple[bytes, list[int]]:
        """Raises EOFError once the plugin has let go."""
        size, extras, _, _ = self._socket.recvmsg_into([self._buffer], 64, socket.MSG_CMSG_CLOEXEC)
        if size == 0:
            raise EOFError
        return self._buffer[:size].tobytes(), list(array("i", extras[0][2])) if extras else []

    def send(self, message: bytes) -> None:
        self._socket.send(message)
