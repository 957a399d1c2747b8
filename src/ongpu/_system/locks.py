"""One run at a time in a folder."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ongpu._system.files import make_folders


@contextmanager
def file_lock(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """The kernel holds the lock, so a killed run leaves none. The file, and any folders made for it, go if unused."""
    missing = [folder for folder in path.parents if not folder.exists()]
    descriptor = _acquire(path, on_wait)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        os.close(descriptor)
        with suppress(OSError):  # Not empty: it is in use now.
            for folder in dict.fromkeys([path.parent, *missing]):
                folder.rmdir()


def _acquire(path: Path, on_wait: Callable[[], None]) -> int:
    while True:
        make_folders(path.parent)
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        except FileNotFoundError:
            if path.is_symlink():
                raise
            continue  # The run before has just removed the folder.
        _wait_for(descriptor, on_wait)
        # The run before may have removed the file, and a lock on that one keeps nobody out.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        os.close(descriptor)


def _wait_for(descriptor: int, on_wait: Callable[[], None]) -> None:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        on_wait()
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK):  # Some cluster file systems have no locks at all.
            raise
