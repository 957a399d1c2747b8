"""One run at a time in a folder."""

import errno
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ongpu._system.files import give_to_folder_owner, make_folders

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_MOST_RACES = 100


@contextmanager
def file_lock(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold a lock that the kernel frees if the run is killed. The file, and the folders made for it, go if unused."""
    import filelock

    made = [folder for folder in path.parents if not folder.exists()]
    lock = filelock.FileLock(path, fallback_to_soft=False)  # A soft lock could outlive a killed run.
    is_waiting, lost_races = False, 0
    while not lock.is_locked:
        try:
            make_folders(path.parent)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            if not is_waiting:
                on_wait()
            is_waiting = True
            time.sleep(_POLL_SECONDS)
        except (FileNotFoundError, FileExistsError):
            lost_races += 1  # The run before has just removed the folder, unless it keeps happening.
            if lost_races > _MOST_RACES:
                raise
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK):
                raise
            log.info("The file system of %s has no locks, so other runs are not kept out.", path.parent)
            break
    give_to_folder_owner(path)
    try:
        yield
    finally:
        with suppress(OSError):  # First, so that no other run can hold it: filelock refuses a file that is gone.
            path.unlink()
        lock.release()
        with suppress(OSError):  # Not empty: it is in use now.
            for folder in dict.fromkeys([path.parent, *made]):
                folder.rmdir()
