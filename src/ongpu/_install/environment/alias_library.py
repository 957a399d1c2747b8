"""A shared library that is only another name for a real one.

Old frameworks open `libcuda.so` or `libcudnn.so`, names that only development packages install. Once a library with
that SONAME is loaded the loader hands it out, and looks each symbol up in the library that it needs.
"""

import platform
import struct

_MACHINES = {"x86_64": 62, "aarch64": 183}
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_NEEDED, _HASH, _STRTAB, _SYMTAB, _STRSZ, _SYMENT, _SONAME = 1, 4, 5, 6, 10, 11, 14
_HEADER, _SEGMENT, _ENTRY, _SYMBOL = 64, 56, 16, 24  # Sizes in a 64-bit ELF file.
_READ_WRITE = 6


def alias_library(name: str, real: str) -> bytes:
    strings = f"\0{name}\0{real}\0".encode()
    empty_hash = struct.pack("<4I", 1, 1, 0, 0)
    dynamic_at, dynamic_size = _HEADER + 3 * _SEGMENT, 8 * _ENTRY
    symbols_at = dynamic_at + dynamic_size
    strings_at = symbols_at + _SYMBOL + len(empty_hash)
    entries = {
        _NEEDED: len(name.encode()) + 2,
        _SONAME: 1,
        _HASH: symbols_at + _SYMBOL,
        _STRTAB: strings_at,
        _SYMTAB: symbols_at,
        _STRSZ: len(strings),
        _SYMENT: _SYMBOL,
        0: 0,
    }
    machine = _MACHINES[platform.machine()]
    parts = [
        struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 3, machine, 1, 0, _HEADER, 0, 0, _HEADER, _SEGMENT, 3, 0, 0, 0),
        _segment(_PT_LOAD, 0, strings_at + len(strings), 1 << 16),
        _segment(_PT_DYNAMIC, dynamic_at, dynamic_size, 8),
        _segment(_PT_GNU_STACK, 0, 0, 16),
        *(struct.pack("<qQ", tag, value) for tag, value in entries.items()),
    ]
    return b"".join([*parts, bytes(_SYMBOL), empty_hash, strings])


def _segment(kind: int, offset: int, size: int, alignment: int) -> bytes:
    return struct.pack("<II6Q", kind, _READ_WRITE, offset, offset, offset, size, size, alignment)
