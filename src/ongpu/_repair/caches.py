"""Set a compile cache aside. Nothing is deleted, and nothing moves that the cache did not write."""

import logging
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from ongpu._model.errors import OngpuError
from ongpu._packages.caches import CacheLayout
from ongpu._packages.registry import parts
from ongpu._system.backups import free_backup_name
from ongpu._system.boundaries import mount_points
from ongpu._system.files import make_folders

log = logging.getLogger(__name__)

_ELSEWHERE = "Give the cache a folder of its own, as with TRITON_CACHE_DIR or TORCH_EXTENSIONS_DIR."


def set_cache_aside(path: Path) -> str:
    """Rename the folder if it is only a cache, else move the cache's files within it. Returns what was done."""
    if not path.exists():
        return f"{path} is gone already."
    cache, mounts = Path(os.path.realpath(path)), mount_points()
    files = _cache_files(cache, mounts)
    log.info("Known caches wrote %d of the files in %s", len(files), cache)
    with suppress(OSError):  # It may be unreadable or a mount, or lie in a folder that is not ours.
        known = set(files).union(*(file.parents for file in files))
        if not path.is_symlink() and not _has_another_use(cache) and _holds_only(cache, known, mounts):
            return f"{path} is now {cache.rename(free_backup_name(cache))}."
    if not files:
        raise OngpuError(f"{path} holds nothing that a known cache wrote, so it was left alone.", _ELSEWHERE)
    aside = free_backup_name(cache / "cache")
    failures = []
    for file in files:
        try:
            _move(file, cache, aside)
        except OSError as error:
            failures.append(f"{file}: {error.strerror}")
    moved = f"{len(files) - len(failures)} of the cache's {len(files)} files"
    if failures:
        raise OngpuError(f"Cannot move {failures[0]}. {moved} are in {aside}.", _ELSEWHERE)
    return f"The cache's files are now in {aside}. All else in {path} stays."


def _layouts() -> list[CacheLayout]:
    return [module.CACHE for module in parts("cache").values()]


def _cache_files(cache: Path, mounts: set[str]) -> list[Path]:
    """The files that a known cache wrote under this real path. No link is followed, and no mount entered."""
    found: set[Path] = set()
    for layout in _layouts():
        files, waiting = _contents(cache, mounts)
        if layout.holds_entries(cache):
            found.update(layout.written(cache, files))
        while waiting:
            folder = waiting.pop()
            files, folders = _contents(folder, mounts)
            found.update(layout.written(folder, files))
            if layout.holds_entries(folder):
                waiting += folders
    return sorted(found)


def _contents(folder: Path, mounts: set[str]) -> tuple[list[Path], list[Path]]:
    """The plain files in a folder, and its folders."""
    files, folders = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.path in mounts:
                continue
            if entry.is_file(follow_symlinks=False):
                files.append(Path(entry.path))
            elif entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry.path))
    return files, folders


def _has_another_use(folder: Path) -> bool:
    """Whether it is the home folder, the project, /tmp or a group's folder: a variable can put a cache there."""
    in_use = (Path(os.path.expanduser(name)).resolve() for name in ("~", "~/.cache", ".", sys.prefix))
    is_shared = bool(folder.stat().st_mode & (stat.S_ISVTX | stat.S_ISGID))
    return is_shared or any(used.is_relative_to(folder) for used in in_use)


def _holds_only(folder: Path, known: set[Path], mounts: set[str]) -> bool:
    for path in folder.iterdir():
        is_folder = path.is_dir() and not path.is_symlink() and str(path) not in mounts
        is_entry = is_folder and any(layout.may_stay_empty(path) for layout in _layouts())
        if path not in known and not is_entry:
            return False
        if is_folder and not _holds_only(path, known, mounts):
            return False
    return True


def _move(file: Path, cache: Path, aside: Path) -> None:
    target = aside / file.relative_to(cache)
    try:
        make_folders(aside, 0o700)  # The folders that the files leave may be private.
        make_folders(target.parent)
        file.rename(target)
    finally:
        for folder in (file.parent, target.parent, aside):
            with suppress(OSError):
                os.removedirs(folder)  # Only empty ones go, and the cache still holds the file.
