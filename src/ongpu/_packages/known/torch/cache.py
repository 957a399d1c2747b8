"""The files of the extensions that PyTorch compiles as a program runs."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ongpu._packages.caches import NINJA_FILES, CacheLayout, matching

_FOR_PYTHON_AND_CUDA = r"py\d+\w?_(?:cpu|cu\d+|rocm\w+)"
_NINJA_HEAD = 1 << 16  # Bytes. The flags come first.


def _written(folder: Path, files: list[Path]) -> list[Path]:
    if _build_file_says_so(folder) or _is_killed_build(folder):
        return matching(rf"{NINJA_FILES}|lock|{re.escape(folder.name)}(?:_v\d+)?\.(?:so|pyd)", files)
    return []


def _build_file_says_so(folder: Path) -> bool:
    with suppress(OSError):
        if (folder / "build.ninja").is_file():
            with (folder / "build.ninja").open("rb") as file:
                return os.fsencode(f"-DTORCH_EXTENSION_NAME={folder.name}") in file.read(_NINJA_HEAD)
    return False


def _is_killed_build(folder: Path) -> bool:
    """A build that was killed before it wrote its build file is known only by where it lies."""
    chosen = os.environ.get("TORCH_EXTENSIONS_DIR")
    if "torch_extensions" in folder.parts[-3:-1] or (chosen and os.path.realpath(chosen) == str(folder.parent)):
        first_files = rf"lock|{re.escape(folder.name)}\.so|main\.cpp|cuda\.cu"
        with suppress(OSError):
            return all(re.fullmatch(first_files, name) for name in os.listdir(folder))
    return False


CACHE = CacheLayout(
    written=_written, holds_entries=lambda folder: bool(re.fullmatch(_FOR_PYTHON_AND_CUDA, folder.name))
)
