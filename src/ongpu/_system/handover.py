"""Give a user what root, and the programs that it ran, left in that user's cache or data folder."""

import atexit
import os
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

from ongpu._system.boundaries import mount_points


@cache
def hand_over_at_exit(folder: Path, owned: Path) -> None:
    """Give the folder to the owner of `owned`: the folder itself, or the nearest above it that exists so far."""
    atexit.register(_hand_over, folder, owned)


def _hand_over(folder: Path, owned: Path) -> None:
    with suppress(OSError):
        owner, mounts = owned.stat(), mount_points()
        for path in (folder, *folder.parents):
            if path == owned:
                break
            _give(str(path), None, owner)
        # By descriptor, so that a link which appears meanwhile leads nowhere else.
        for place, folders, files, descriptor in os.fwalk(os.path.realpath(folder)):
            if os.fstat(descriptor).st_uid != owner.st_uid:
                folders.clear()
                continue
            folders[:] = [name for name in folders if os.path.join(place, name) not in mounts]
            for name in (*folders, *files):
                if os.path.join(place, name) not in mounts:
                    _give(name, descriptor, owner)


def _give(name: str, descriptor: int | None, owner: os.stat_result) -> None:
    with suppress(OSError):
        status = os.lstat(name, dir_fd=descriptor)
        is_also_elsewhere = status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode)
        if status.st_uid == 0 and not is_also_elsewhere:
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=descriptor, follow_symlinks=False)
