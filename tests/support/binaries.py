"""Build small ELF files that hold fat binaries, with no compiler. They can be read, but not loaded."""

import struct
from pathlib import Path

_SUFFIX_FLAGS = {"a": 0x100000, "f": 0x200000}
_MACHINES = {"x86_64": 62, "aarch64": 183}


def fatbin(sass=(), ptx=(), ptx_version="8.0", cubin_format=7, ptx_text=None):
    """One fat binary. Targets are written "86", "90a" or "100f". `ptx_text` is another target for the PTX's text."""
    major, minor = map(int, ptx_version.split("."))
    entries = [_entry(2, target, 1, cubin_format, b"kernels.") for target in sass]
    for target in ptx:
        text = f".version {ptx_version}\n.target sm_{ptx_text or target}\n".encode()
        entries.append(_entry(1, target, major, minor, text.ljust(32)))
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def _entry(kind, target, major, minor, payload):
    target = str(target)
    number, flags = int(target.rstrip("af")), _SUFFIX_FLAGS.get(target[-1], 0) | 0x11
    return struct.pack("<HHIQ8xHHI8xQ16x", kind, 0x101, 64, len(payload), minor, major, number, flags) + payload


def library_bytes(sections=None, *, soname=None, needed=(), rpath=None, runpath=None, machine="x86_64"):
    """A shared library. `sections` maps a section's name to its content."""
    strings = bytearray(b"\0")

    def string(text):
        strings.extend(text.encode() + b"\0")
        return len(strings) - len(text.encode()) - 1

    named = [*((1, name) for name in needed), (14, soname), (15, rpath), (29, runpath)]
    tags = [(tag, string(text)) for tag, text in named if text]
    contents = [(string(name), 1, content) for name, content in (sections or {}).items()]
    strings_name = string(".strtab")
    dynamic_at, dynamic_size = 64 + 2 * 56, 16 * (len(tags) + 2)
    body = bytearray(b"".join(struct.pack("<QQ", *tag) for tag in [*tags, (5, dynamic_at + dynamic_size), (0, 0)]))
    table = bytes(64)
    for name, kind, content in [(strings_name, 3, bytes(strings)), *contents]:
        at = dynamic_at + len(body)
        table += struct.pack("<IIQQQQ8xQ8x", name, kind, 2, at, at, len(content), 8)
        body += content + bytes(-len(content) % 8)
    end = dynamic_at + len(body)
    header = b"\x7fELF\x02\x01\x01" + bytes(9)
    header += struct.pack("<HHIQQQIHHHHHH", 3, _MACHINES[machine], 1, 0, 64, end, 0, 64, 56, 2, 64, len(table) // 64, 1)
    load = struct.pack("<IIQQQQQQ", 1, 6, 0, 0, 0, end, end, 4096)
    dynamic = struct.pack("<IIQQQQQQ", 2, 6, dynamic_at, dynamic_at, dynamic_at, dynamic_size, dynamic_size, 8)
    return header + load + dynamic + bytes(body) + table


def library_with_code(path, sass=(), ptx=(), *, ptx_version="8.0", kernels=3, extra=b"", **linkage):
    """Write a library with `kernels` alike fat binaries, then the `extra` ones. `linkage` is as for `library_bytes`."""
    code = (fatbin(sass, ptx, ptx_version) * kernels if sass or ptx else b"") + extra
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(library_bytes({".nv_fatbin": code} if code else {}, **linkage))
    return path
