"""Read what the job writes to stderr, wherever that can be done without the job or its reader noticing."""

import contextlib
import fcntl
import os
import select
import stat
import termios
import threading
import tty

from ongpu._watch.forks import RELAY, Mask, fork_helper, let_go_of_all_but

_KEPT = 256 << 10  # Bytes, of the start and of the end each.
_TERMINAL_HOLDS = 128 << 10  # Bytes, at most, that were written to one and not yet read.
_STDOUT, _STDERR = 1, 2


class Output:
    """The job's stderr, left alone and unread."""

    descriptor: int | None = None  # What the job gets as its stderr, if not ongpu's own.

    def start(self) -> None:
        """Call it once the job has its descriptor."""

    def resize(self) -> bool:
        """Follow the terminal's size. Returns whether the job has a terminal of its own that did."""
        return False

    def finish(self) -> str | None:
        """The start and the end of what was written, or None if it was not read. Later output still arrives."""
        return None


def tap_stderr() -> Output:
    try:
        if not os.get_inheritable(_STDERR):  # The caller closed it, and the number is now a file of ongpu's.
            return Output()
        place = os.fstat(_STDERR)
        if stat.S_ISREG(place.st_mode):
            return _ReadBack(place.st_size)
        # A relay would let stdout overtake stderr.
        return Output() if os.path.samestat(place, os.fstat(_STDOUT)) else _Relay()
    except (OSError, termios.error):
        return Output()


class _ReadBack(Output):
    """The job writes to the file itself, and what the file gained is read afterwards."""

    def __init__(self, size: int) -> None:
        self._start = size

    def finish(self) -> str | None:
        try:
            with open(f"/proc/self/fd/{_STDERR}", "rb") as file:
                file.seek(self._start)
                head = file.read(_KEPT)
                tail_start = os.fstat(file.fileno()).st_size - _KEPT
                has_gap = tail_start > file.tell()
                file.seek(max(tail_start, file.tell()))
                return _joined(head, file.read(_KEPT), has_gap)
        except OSError:
            return None


class _Relay(Output):
    """Through a pipe, or through a pseudo-terminal when stderr is a terminal."""

    def __init__(self) -> None:
        self._is_terminal = os.isatty(_STDERR)
        self._source, self._sink = os.openpty() if self._is_terminal else os.pipe()
        self.descriptor = self._sink
        if self._is_terminal:
            tty.setraw(self._sink)  # The real terminal translates line ends, and must be the only one to.
            self.resize()
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        self._is_open = True
        self._job_is_over = threading.Event()
        self._thread = threading.Thread(target=self._copy, daemon=True)

    def start(self) -> None:
        os.close(self._sink)
        self._thread.start()

    def resize(self) -> bool:
        if self._is_terminal:
            with contextlib.suppress(OSError):
                fcntl.ioctl(self._source, termios.TIOCSWINSZ, fcntl.ioctl(_STDERR, termios.TIOCGWINSZ, bytes(8)))
        return self._is_terminal

    def finish(self) -> str | None:
        self._job_is_over.set()
        self._thread.join()
        if self._is_open:
            fork_helper(RELAY, self._copy_the_rest)
            self._close()
        return _joined(bytes(self._head), bytes(self._tail), self._size > 2 * _KEPT)

    def _copy(self) -> None:
        # A terminal ends with EIO. When the reader goes away, closing the source gives the job its SIGPIPE.
        try:
            while not self._job_is_over.is_set():
                if ready_among([self._source], 0.1):
                    self._keep(self._copy_chunk())
            self._catch_up()
        except (OSError, EOFError):
            self._close()

    def _catch_up(self) -> None:
        """Copy all that the command wrote. What it left running may never pause, so this stops at one bufferful."""
        owed = _TERMINAL_HOLDS if self._is_terminal else fcntl.fcntl(self._source, fcntl.F_GETPIPE_SZ)
        while owed >= 0 and ready_among([self._source], 0):
            chunk = self._copy_chunk()
            self._keep(chunk)
            owed -= len(chunk)

    def _copy_the_rest(self, _mask: Mask) -> None:
        """In a process of its own, until the last writer or the reader has gone."""
        os.setsid()  # A daemon that writes here outlives the caller's process group.
        let_go_of_all_but(self._source, _STDERR)
        with contextlib.suppress(OSError, EOFError):
            while True:
                self._copy_chunk()

    def _copy_chunk(self) -> bytes:
        chunk = os.read(self._source, 1 << 16)
        if not chunk:
            raise EOFError
        _write_all(chunk)
        return chunk

    def _close(self) -> None:
        self._is_terminal = self._is_open = False
        os.close(self._source)

    def _keep(self, chunk: bytes) -> None:
        room = _KEPT - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-_KEPT]
        self._size += len(chunk)


def ready_among(descriptors: list[int], seconds: float | None, event: int = select.POLLIN) -> list[int]:
    """Wait for any of the descriptors. Unlike `select`, it takes those of any number."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, event)
    return [descriptor for descriptor, _ in poll.poll(None if seconds is None else max(seconds, 0) * 1000)]


def _write_all(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(_STDERR, data) :]
        except BlockingIOError:
            ready_among([_STDERR], None, select.POLLOUT)


def _joined(head: bytes, tail: bytes, has_gap: bool) -> str:
    separator = b"\n" if has_gap else b""
    return (head + separator + tail).decode(errors="replace")
