"""What every engine does: run one shell script on each of its nodes."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from ongpu._model.fleet import Absence
from ongpu._system.progress import Progress


class Reply(Struct, kw_only=True):
    """What the script printed on a node, or why it did not run to its end there."""

    node: str
    absence: Absence | None = None
    output: str = ""
    complaint: str = ""  # The engine's own words, and the script's stderr.


class Cluster(Protocol):
    def run(self, script: str, *, timeout: int, parallel: int, progress: Progress) -> Iterator[Reply]:
        """One reply for each node, which gets `timeout` seconds. Raises OngpuError if the nodes cannot be listed."""
        ...


def last_words(text: str) -> str:
    """The end of what a program said, on one line."""
    lines = [line.strip() for line in text[-2000:].splitlines() if line.strip()]
    return "; ".join(dict.fromkeys(lines[-3:]))[-300:]
