"""Remember what was found out about a set of installed files. Environments share files, as links into uv's cache."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ongpu import __version__
from ongpu._install.environment.records import recorded_libraries
from ongpu._model.environment import Environment
from ongpu._model.errors import OngpuError
from ongpu._system.files import cache_folder, write_atomically

T = TypeVar("T")
_PREFIX = b"${PREFIX}"


class Remembered:
    """An answer holds while these distributions and the system have the same libraries, and its key is the same."""

    def __init__(self, environment: Environment, names: Iterable[str]) -> None:
        self._state: list[object] = [__version__, environment.python, _stamp("/etc/ld.so.cache")]
        for distribution in filter(None, map(environment.find, names)):
            stamps = [_stamp(f"{distribution.site}/{path}") for path in recorded_libraries(distribution)]
            self._state += [distribution.name, distribution.version, stamps]
        self._prefix = msgspec.json.encode(environment.prefix)[1:-1]

    def recall(self, kind: type[T], key: object) -> T | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._file(key).read_bytes().replace(_PREFIX, self._prefix), type=kind)
        return None

    def keep(self, value: object, key: object) -> None:
        with suppress(OSError, OngpuError):
            file = self._file(key)
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, msgspec.json.encode(value).replace(self._prefix, _PREFIX))

    def _file(self, key: object) -> Path:
        return cache_folder("fits") / hashlib.sha256(repr((self._state, key)).encode()).hexdigest()


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
