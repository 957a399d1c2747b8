"""Facts as plain values, and the file tree that they are read from."""

import glob
import os
from typing import Any, Dict, List, Optional, Tuple

Json = Dict[str, Any]
_FIRST_USER_GROUP = 1000


def present(value: object) -> Json:
    return {"state": "present", "value": value}


def absent(reason: str = "") -> Json:
    return {"state": "absent", "reason": reason}


def unknown(reason: str) -> Json:
    return {"state": "unknown", "reason": reason}


class Tree:
    """A machine's files, under `root`. Paths go in and come out as that machine spells them."""

    def __init__(self, root: str = "/") -> None:
        self._root = root.rstrip("/")

    def path(self, path: str) -> str:
        """Where the file really is."""
        return self._root + path

    def exists(self, path: str) -> bool:
        return os.path.exists(self.path(path))

    def read_bytes(self, path: str, limit: int = 8 << 20) -> Optional[bytes]:
        try:
            with open(self.path(path), "rb", opener=_open_without_waiting) as file:
                return file.read(limit)
        except OSError:
            return None

    def read(self, path: str, limit: int = 8 << 20) -> Optional[str]:
        """The text without its outer space, or None if it cannot be read."""
        data = self.read_bytes(path, limit)
        return None if data is None else data.decode(errors="replace").strip()

    def lines(self, path: str) -> List[str]:
        return (self.read(path) or "").splitlines()

    def fields(self, path: str, separator: str = ":", limit: int = 1 << 16) -> Dict[str, str]:
        return fields_of(self.read(path, limit) or "", separator)

    def number(self, path: str) -> Optional[int]:
        return number_of(self.read(path))

    def names(self, folder: str) -> Optional[List[str]]:
        try:
            return sorted(os.listdir(self.path(folder)))
        except OSError:
            return None

    def group(self, gid: int) -> Tuple[Optional[str], List[str]]:
        """A group's name and members. Only the system's and Docker's are named: others are often a person's."""
        for row in (line.split(":") for line in self.lines("/etc/group")):
            if len(row) == 4 and row[2] == str(gid):
                return row[0] if gid < _FIRST_USER_GROUP or row[0] == "docker" else None, row[3].split(",")
        return None, []

    def glob(self, pattern: str) -> List[str]:
        return sorted(found[len(self._root) :] for found in glob.glob(glob.escape(self._root) + pattern))

    def resolve(self, path: str) -> str:
        real = os.path.realpath(self.path(path))
        return real[len(self._root) :] if real.startswith(self._root) else real


def fields_of(text: str, separator: str = ":") -> Dict[str, str]:
    """Lines of the form "name: value". Of two with one name, the first counts."""
    pairs = (line.partition(separator) for line in reversed(text.splitlines()))
    return {name.strip(): value.strip() for name, found, value in pairs if found}


def number_of(text: Optional[str]) -> Optional[int]:
    """The whole number that a text starts with, as in "16384 kB"."""
    words = (text or "").split(None, 1)
    return int(words[0]) if words and words[0].isdecimal() else None


def glibc_version() -> str:
    """As "2.36". Empty where there is no glibc."""
    try:
        name, _, version = (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")
    except (AttributeError, OSError, ValueError):
        return ""
    return version if name == "glibc" else ""


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
