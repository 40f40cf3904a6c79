"""Makes a bundled libstdc++ private to the files that come with it.

Usage: private_runtime.py PATCHELF LIBSTDC++ FILE...

RHEL 8's libstdc++ is too old for Funnel and for conda-forge's libraries. But a user's plugin, MPI
or ONNX Runtime may need a newer one than any that is bundled, so they must get the system's. The
two can share a process if they share no symbol, as after static linking. So the bundled one's
symbols and versions are renamed, in it and in the files that use it.
"""

import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# The templates of std:: and __gnu_cxx::, which each file that uses them exports too.
STANDARD_TEMPLATE = re.compile(r"_Z(T[CISTV]|GV)?Z?N?K?(S[abdiost]|9__gnu_cxx)")
# As long as the old names, so that nothing in a file moves.
NEW_FAMILIES = {b"GLIBCXX_": b"FUNNELX_", b"CXXABI_": b"FUNNEL_"}

SYMBOLS, VERSIONS_DEFINED, VERSIONS_NEEDED = 11, 0x6FFFFFFD, 0x6FFFFFFE


class Table(NamedTuple):
    start: int
    size: int
    names: int  # where its strings start


def tables_of(elf: bytearray, kind: int) -> list[Table]:
    first, count = struct.unpack_from("<Q12xH", elf, 0x28)
    headers = list(struct.iter_unpack("<4xI16xQQI20x", elf[first : first + 64 * count]))
    return [
        Table(start, size, headers[link][1]) for its, start, size, link in headers if its == kind
    ]


def number_at(elf: bytearray, place: int) -> int:
    return int.from_bytes(elf[place : place + 4], "little")


def text_at(elf: bytearray, place: int) -> bytes:
    return bytes(elf[place : elf.index(0, place)])


def defined_symbols(file: Path) -> Iterator[str]:
    elf = bytearray(file.read_bytes())
    for start, size, names in tables_of(elf, SYMBOLS):
        for name, section in struct.iter_unpack("<I2xH16x", elf[start : start + size]):
            # The others are undefined, or stand for a version.
            if 0 < section < 0xFF00:
                yield text_at(elf, names + name).decode()


def chain(elf: bytearray, entry: int, link: int) -> Iterator[int]:
    """Entries that each hold, at `link`, the distance to the next."""
    yield entry
    while distance := number_at(elf, entry + link):
        entry += distance
        yield entry


def versions_of(elf: bytearray) -> Iterator[tuple[int, int]]:
    """Where each version's name is, and where its hash is. The layout is that of elf.h."""
    for table in tables_of(elf, VERSIONS_DEFINED):
        for entry in chain(elf, table.start, 16):
            yield table.names + number_at(elf, entry + number_at(elf, entry + 12)), entry + 8
    for table in tables_of(elf, VERSIONS_NEEDED):
        for library in chain(elf, table.start, 12):
            for entry in chain(elf, library + number_at(elf, library + 8), 12):
                yield table.names + number_at(elf, entry + 8), entry


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def rename_versions(file: Path) -> None:
    """Or auditwheel would take them for needs of the system. patchelf cannot do it."""
    elf = bytearray(file.read_bytes())
    for name, hash_place in versions_of(elf):
        for old, new in NEW_FAMILIES.items():
            if elf.startswith(old, name):
                elf[name : name + len(new)] = new
        struct.pack_into("<I", elf, hash_place, elf_hash(text_at(elf, name)))
    file.write_bytes(elf)


def main(patchelf: str, runtime: Path, files: list[Path]) -> None:
    symbols = set(defined_symbols(runtime))
    for file in files:
        symbols.update(filter(STANDARD_TEMPLATE.match, defined_symbols(file)))
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{symbol} funnel.{symbol}\n" for symbol in sorted(symbols))
        renames.flush()
        for file in files:
            rename_versions(file)
            subprocess.run([patchelf, "--rename-dynamic-symbols", renames.name, file], check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
