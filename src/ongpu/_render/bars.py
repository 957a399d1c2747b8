"""Draw progress bars on a terminal. Work that ends within a moment shows none, and does not import rich."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ongpu._render.terminal import printable
from ongpu._system.progress import Bar

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

_QUIET_SECONDS = 0.5
_FRAME_SECONDS = 0.1
_MOST_BARS = 8


class TerminalBars:
    """The display on stderr. A thread draws while any bar is open, and a finished bar leaves nothing behind."""

    def __init__(self) -> None:
        self._bars: list[Bar] = []
        self._lock = threading.RLock()
        self._live: Live | None = None
        self._has_painter = False

    @contextmanager
    def showing(self, bar: Bar) -> Iterator[None]:
        try:
            with self._lock:
                self._bars.append(bar)
                if not self._has_painter:
                    self._has_painter = True
                    threading.Thread(target=self._paint, daemon=True).start()
            yield
        finally:
            with self._lock:
                self._bars.remove(bar)
                if not any(open_bar.is_drawn for open_bar in self._bars):
                    self._erase()

    @contextmanager
    def cleared(self) -> Iterator[None]:
        with self._lock:
            self._erase()
            yield

    def _paint(self) -> None:
        while True:
            time.sleep(_FRAME_SECONDS)
            with self._lock:
                if not self._bars:
                    self._has_painter = False
                    return
                due = [bar for bar in self._bars if time.monotonic() - bar.started >= _QUIET_SECONDS]
                with suppress(OSError):  # After a hang-up there is no terminal.
                    if due and _is_in_foreground():
                        self._draw(due[:_MOST_BARS])

    def _draw(self, bars: list[Bar]) -> None:
        from rich.console import Console
        from rich.live import Live

        if self._live is None:
            console = Console(stderr=True)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
            console.show_cursor()  # A signal may end or suspend ongpu with no chance to bring it back.
        self._live.update(_table(bars), refresh=True)
        for bar in bars:
            bar.is_drawn = True

    def _erase(self) -> None:
        live, self._live = self._live, None
        if live:
            with suppress(OSError):
                live.stop()


def _is_in_foreground() -> bool:
    """After `ongpu ... &` the terminal is the shell's."""
    if not hasattr(signal, "SIGTTOU"):  # There is no job control.
        return True
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError:  # It is not this session's terminal, so no shell shares it with ongpu.
        return True


def _table(bars: list[Bar]) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    table = Table.grid(Column(), Column(), Column(no_wrap=True), Column(no_wrap=True), padding=(0, 1))
    for bar in bars:
        minutes, seconds = divmod(int(time.monotonic() - bar.started), 60)
        table.add_row(
            Text(printable(bar.description), style="dim", no_wrap=True, overflow="ellipsis"),
            ProgressBar(total=bar.total, completed=bar.done, width=24),
            Text(_amount(bar)),
            Text(f"{minutes}:{seconds:02}", style="dim"),
        )
    return table


def _amount(bar: Bar) -> str:
    """As "3/12", or "1.5/80.0 MB"."""
    if not bar.done and not bar.total:
        return ""
    numbers = [bar.done, bar.total] if bar.total else [bar.done]
    if bar.in_bytes:
        return "/".join(f"{number / 1e6:,.1f}" for number in numbers) + " MB"
    return "/".join(f"{number:,}" for number in numbers)
