"""Where built wheels are kept: in the cache, and beside the lock."""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from ongpu._packages.building.source import SourceTree
from ongpu._packages.building.terms import BuildContext
from ongpu._system.files import cache_folder, file_sha256, give_to_folder_owner, make_folders

STORE = "ongpu-wheels"  # Beside the lock.
_CACHE_VERSION = 1


def short_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def tree_digest(source: SourceTree, leave_out: Collection[Path]) -> str:
    """A digest of the files as they are now, committed or not."""
    digest = hashlib.sha256()
    for file in source.files(leave_out):
        content = ""
        if file.is_file():
            content = file_sha256(file)
        elif file.is_symlink():
            content = os.readlink(file)
        digest.update(os.fsencode(f"{file.relative_to(source.folder)}\0{content}\0"))
    return digest.hexdigest()


def cache_place(context: BuildContext, source_digest: str) -> Path:
    """The cache's folder for this source, toolchain and target."""
    key = short_digest(_CACHE_VERSION, source_digest, context.key, platform.machine(), platform.libc_ver())
    return cache_folder("wheels") / f"{context.source.name}-{key}"


def wheel_in(folder: Path) -> Path | None:
    return max(folder.glob("*.whl"), key=lambda wheel: wheel.stat().st_size, default=None)


def copied(wheel: Path, folder: Path) -> Path:
    """Copy the wheel so that readers never see a part of it."""
    make_folders(folder)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = Path(shutil.copyfile(wheel, Path(scratch, wheel.name))).replace(folder / wheel.name)
    give_to_folder_owner(copy)
    return copy


def store_of(lock: Path) -> Path:
    return Path(os.path.realpath(lock.absolute().parent)) / STORE


def beside_lock(wheel: Path, lock: Path) -> Path:
    """Keep a copy beside the lock, which then outlives the cache and serves wherever its folder is copied to."""
    digest = file_sha256(wheel)
    kept = store_of(lock) / digest[:12] / wheel.name
    if kept.is_file() and file_sha256(kept) == digest:
        return kept
    return copied(wheel, kept.parent)
