"""Conda prefixes in ongpu's data folder. Each is named after its packages, and never changes once it is whole."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from ongpu._install.environment.disk import check_conda_room
from ongpu._model.errors import OngpuError
from ongpu._model.lock import CondaPackage
from ongpu._system.files import cache_folder, data_folder
from ongpu._system.locks import file_lock
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)

_COMPLETE = ".complete"
_UNPACKED_PER_BYTE = 1.6  # A low figure, since too high a one would refuse a disk that has room.
_MOST_NAMES = 3


def prefix_of(packages: Sequence[CondaPackage]) -> Path:
    """Where these packages go. The name is short, since conda writes it into binaries, which have little room."""
    digest = hashlib.sha256(" ".join(sorted(package.sha256 for package in packages)).encode())
    return data_folder("conda") / digest.hexdigest()[:16]


def make_prefix(packages: Sequence[CondaPackage], progress: Progress, *, offline: bool) -> Path:
    """Install the packages unless they are there. conda writes the prefix into its files, so it is built in place."""
    prefix = prefix_of(packages)
    if _is_whole(prefix):
        log.debug("The packages from conda-forge are in %s already.", prefix)
        return prefix
    with file_lock(prefix.with_suffix(".lock"), lambda: progress("Waiting for another run to fetch from conda-forge")):
        if not _is_whole(prefix):
            _fill(prefix, packages, progress, offline)
    return prefix


def _is_whole(prefix: Path) -> bool:
    """Whether the install ended, and no shared library that its mark lists has been lost or cut short since."""
    mark = prefix / _COMPLETE
    lacks_python = any(prefix.glob("conda-meta/python-[0-9]*")) and not (prefix / "bin/python").exists()
    return mark.is_file() and not lacks_python and mark.read_text() == _inventory(prefix)


def _inventory(prefix: Path) -> str:
    libraries = (path for path in sorted(prefix.glob("lib/*.so*")) if path.is_file())
    return "".join(f"{path.name} {path.stat().st_size}\n" for path in libraries)


def _fill(prefix: Path, packages: Sequence[CondaPackage], progress: Progress, offline: bool) -> None:
    cache = cache_folder("conda") / "packages"
    fresh = [
        package for package in packages if not (cache / f"{package.name}-{package.version}-{package.build}").is_dir()
    ]
    if fresh and offline:
        raise OngpuError(
            f"{fresh[0].name} comes from conda-forge, and --offline forbids a download.",
            "Run this once with a network, or name a local mirror in CONDA_CHANNEL_ALIAS and drop --offline.",
        )
    from ongpu._install.conda.forge import install_conda

    check_conda_room(_unpacked(fresh), _unpacked(packages), cache, prefix)
    largest = sorted(packages, key=lambda package: -package.size)[:_MOST_NAMES]
    names = ", ".join(f"{package.name} {package.version}" for package in largest)
    progress(f"Installing {len(packages)} packages from conda-forge, with {names}")
    if (prefix / _COMPLETE).exists():
        _forget_damaged(prefix, cache)
    shutil.rmtree(prefix, ignore_errors=True)
    install_conda(packages, prefix)
    (prefix / _COMPLETE).write_text(_inventory(prefix))


def _forget_damaged(prefix: Path, cache: Path) -> None:
    """Drop damaged packages from the cache: an installed file is a hard link, so the cached copy was cut too."""
    changed = set(_inventory(prefix).splitlines()) - set((prefix / _COMPLETE).read_text().splitlines())
    for name in (line.rpartition(" ")[0] for line in changed):
        for copy in list(cache.glob(f"*/lib/{name}")):
            if copy.exists() and copy.samefile(prefix / "lib" / name):
                shutil.rmtree(copy.parent.parent)


def _unpacked(packages: Sequence[CondaPackage]) -> int:
    return int(sum(package.size for package in packages) * _UNPACKED_PER_BYTE)
