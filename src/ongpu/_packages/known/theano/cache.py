"""The files of a compiledir, which PyTensor lays out in the same way."""

import re
from pathlib import Path

from ongpu._packages.caches import CacheLayout, matching

_ENTRY = r"tmp\w+|cuda_ndarray|cutils_ext|lazylinker_ext|scan_perform|lock_dir|__pycache__"
_FILES = r"mod\.\w+|.+\.(?:so|pyd|pyc)|key\.pkl|__init__\.py|delete\.me|\.?lock"


def _is_compiledir(folder: Path) -> bool:
    return folder.name.startswith("compiledir_")


def _is_entry(folder: Path) -> bool:
    return _is_compiledir(folder.parent) and bool(re.fullmatch(_ENTRY, folder.name))


def _written(folder: Path, files: list[Path]) -> list[Path]:
    if _is_compiledir(folder):
        return matching(r"__init__\.pyc?|\.lock", files)
    if _is_entry(folder) or (folder.name == "__pycache__" and _is_entry(folder.parent)):
        return matching(_FILES, files)
    return []


CACHE = CacheLayout(written=_written, holds_entries=lambda folder: _is_compiledir(folder) or _is_entry(folder))
