"""Where built wheels are kept: in the cache, and beside the lock."""

import hashlib
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from ongpu._packages.building.source import SourceTree
from ongpu._packages.building.terms import BuildContext, Needs
from ongpu._system.files import cache_folder, file_sha256, give_to_folder_owner, make_folders

STORE = "ongpu-wheels"  # Beside the lock.
_CACHE_VERSION = 1
_SETTINGS = r"(C|CXX|CPP|LD|CUDA)FLAGS|NVCC_\w*FLAGS|CMAKE_ARGS|CPATH|SKBUILD_\w+"
_IMMATERIAL = ("MAX_JOBS", "PATH", "HOME", "PWD", "NVCC_THREADS", "CMAKE_BUILD_PARALLEL_LEVEL", "MAKEFLAGS")


def short_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def users_settings(source: SourceTree, needs: Needs) -> dict[str, str]:
    """The user's variables that change what is compiled. Any that setup.py reads counts."""
    read = re.findall(r"""(?:environ\.get\(|environ\[|getenv\()\s*["'](\w+)""", source.text("setup.py"))
    settings = {}
    for name, value in sorted(os.environ.items()):
        is_setting = name in read or re.fullmatch(_SETTINGS, name) or re.fullmatch(needs.settings, name)
        if is_setting and name not in _IMMATERIAL:
            settings[name] = value
    return settings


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
