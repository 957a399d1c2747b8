"""Remember a verdict on a set of installed files. Environments share files, as links into uv's cache."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from ongpu import __version__
from ongpu._install.environment.records import recorded_libraries
from ongpu._model.environment import Environment
from ongpu._model.errors import OngpuError
from ongpu._system.files import cache_folder, write_atomically

T = TypeVar("T")
_PREFIX = b"${PREFIX}"


class Remembered(Generic[T]):
    """A verdict that holds while these distributions' libraries, the system's and `circumstances` stay the same."""

    def __init__(self, kind: type[T], environment: Environment, names: Iterable[str], circumstances: object) -> None:
        key = hashlib.sha256(repr((__version__, circumstances, _stamp("/etc/ld.so.cache"))).encode())
        for distribution in filter(None, map(environment.find, names)):
            stamps = [_stamp(f"{distribution.site}/{path}") for path in recorded_libraries(distribution)]
            key.update(repr((distribution.name, distribution.version, stamps)).encode())
        self._kind, self._file = kind, cache_folder("fits") / key.hexdigest()
        self._prefix = msgspec.json.encode(environment.prefix)[1:-1]

    def recall(self) -> T | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._file.read_bytes().replace(_PREFIX, self._prefix), type=self._kind)
        return None

    def keep(self, value: T) -> None:
        with suppress(OSError, OngpuError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, msgspec.json.encode(value).replace(self._prefix, _PREFIX))


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
