"""Set a compile cache aside. Nothing is deleted, and nothing moves that the cache did not write."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from ongpu._model.errors import OngpuError
from ongpu._repair.cache_layouts import cache_files, is_triton_entry
from ongpu._system.backups import free_backup_name
from ongpu._system.boundaries import mount_points
from ongpu._system.files import make_folders

_ELSEWHERE = "Give the cache a folder of its own, as with TRITON_CACHE_DIR or TORCH_EXTENSIONS_DIR."


def set_cache_aside(path: Path) -> str:
    """Rename the folder if it is only a cache, else move the cache's files within it. Returns what was done."""
    if not path.exists():
        return f"{path} is gone already."
    cache, mounts = Path(os.path.realpath(path)), mount_points()
    files = cache_files(cache, mounts)
    if not path.is_symlink() and not _has_another_use(cache) and _holds_only(cache, set(files), mounts):
        with suppress(OSError):  # It may be a mount, or lie in a folder that is not ours.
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


def _has_another_use(folder: Path) -> bool:
    """A variable can put a cache straight into the home folder, the project, /tmp or a group's folder."""
    in_use = (Path(os.path.expanduser(name)).resolve() for name in ("~", "~/.cache", ".", sys.prefix))
    is_shared = bool(folder.stat().st_mode & (stat.S_ISVTX | stat.S_ISGID))
    return is_shared or any(used.is_relative_to(folder) for used in in_use)


def _holds_only(folder: Path, files: set[Path], mounts: set[str]) -> bool:
    known = files | {parent for file in files for parent in file.parents}
    waiting = [folder]
    try:
        while waiting:
            for path in waiting.pop().iterdir():
                is_folder = path.is_dir() and not path.is_symlink() and str(path) not in mounts
                if path not in known and not (is_folder and is_triton_entry(path)):  # Triton leaves empty entries.
                    return False
                if is_folder:
                    waiting.append(path)
    except OSError:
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
