"""How long work says what it is doing: in lines, through a `Progress`, and in bars, which need no parameter."""

import _thread
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

Progress = Callable[[str], None]


def silent(_message: str) -> None:
    pass


class Bar:
    """How far one piece of work is. Any thread may advance it, or set `done`, `total` and `description`."""

    def __init__(self, description: str, total: int | None, *, in_bytes: bool) -> None:
        self.description, self.total, self.in_bytes = description, total, in_bytes
        self.done = 0
        self.started = time.monotonic()
        self.is_drawn = False  # Once it is, lines that tell the same can be left out.
        self._lock = _thread.allocate_lock()

    def advance(self, amount: int = 1) -> None:
        with self._lock:
            self.done += amount


class Display(Protocol):
    def showing(self, bar: Bar) -> AbstractContextManager[None]: ...

    def cleared(self) -> AbstractContextManager[None]: ...


_display: Display | None = None


def set_display(display: Display | None) -> None:
    """Only the command line sets one. Without it, bars count and show nothing."""
    global _display  # noqa: PLW0603 - a process has one terminal
    _display = display


@contextmanager
def progress_bar(description: str, total: int | None = None, *, in_bytes: bool = False) -> Iterator[Bar]:
    """A bar for the work in this `with`. With no total, it shows the count and the time."""
    bar = Bar(description, total, in_bytes=in_bytes)
    with _display.showing(bar) if _display else nullcontext():
        yield bar


def bars_cleared() -> AbstractContextManager[None]:
    """Keep the bars off the terminal while something else writes to it."""
    return _display.cleared() if _display else nullcontext()
