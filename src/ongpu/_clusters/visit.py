"""The script that a cluster's engine runs on each node, and what comes back from it."""

import shlex
from collections.abc import Iterator
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from ongpu._collect.snapshot import damage_in, snapshot_of
from ongpu._model.bench import GpuBench
from ongpu._model.fleet import Absence
from ongpu._model.proof import DriverResult
from ongpu._model.snapshot import Snapshot
from ongpu._probe.bundle import bundle
from ongpu._probe.driver_proof import last_report
from ongpu._probe.node import MARKER
from ongpu._system.progress import Progress

_NO_PYTHON = "ongpu-no-python"
# Its argument is the Python that the engine knows of, if any. RHEL 8 may have only its platform-python.
_SCRIPT = """\
for python in "$1" python3 /usr/bin/python3 /usr/libexec/platform-python python {own}; do
  "$python" -I -S -c 'import ctypes, sys, zlib; sys.exit(sys.version_info < (3, 6))' </dev/null >/dev/null 2>&1 ||
    continue
  exec "$python" -I -S - <<'ONGPU-PROBE'
{probe}
ONGPU-PROBE
done
echo {no_python}
"""


class Reply(Struct, kw_only=True):
    """What the script printed on a node, or why it did not run to its end there."""

    node: str
    absence: Absence | None = None
    output: str = ""
    complaint: str = ""  # The engine's own words, and the script's stderr.


class Cluster(Protocol):
    def run(self, script: str, *, timeout: int, parallel: int, progress: Progress) -> Iterator[Reply]:
        """One reply for each node, which gets `timeout` seconds. Raises OngpuError if the nodes cannot be listed."""


class _Measured(Struct):
    gpus: list[GpuBench] = []
    error: str = ""


class Visit(Struct):
    facts: dict[str, Any]
    interpreter_fault: str = ""
    proofs: list[DriverResult] = []
    measured: _Measured = msgspec.field(default_factory=_Measured)


def visit_script(timeout: int, interpreter: str | None, *, prove: bool) -> str:
    """A shell script that holds the probe. `interpreter` is that of a shared environment."""
    probe = bundle(f"from ongpu_probe.node import visit\nvisit({timeout}, {prove}, {interpreter!a})")
    return _SCRIPT.format(own=shlex.quote(interpreter or ""), probe=probe, no_python=_NO_PYTHON)


def read_answer(reply: Reply) -> tuple[Snapshot, Visit] | None:
    """What the node found. A whole answer counts, whatever was printed around it and however the job then ended."""
    try:
        visit = msgspec.convert(last_report(reply.output, MARKER), Visit)
        snapshot = snapshot_of(visit.facts)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    return None if any(damage_in(snapshot)) else (snapshot, visit)


def why_absent(reply: Reply, timeout: int) -> tuple[Absence, str]:
    if reply.absence == "hanging":
        return "hanging", f"it was given {timeout} s"
    if reply.absence:
        return reply.absence, last_words(reply.complaint)
    if _NO_PYTHON in reply.output:
        return "no-python", ""
    said = last_words(reply.output) or last_words(reply.complaint)
    return "junk", f"it said: {said}" if said else "it said nothing"


def last_words(text: str) -> str:
    """The end of what a program said, on one line."""
    lines = [line.strip() for line in text[-2000:].splitlines() if line.strip()]
    return "; ".join(dict.fromkeys(lines[-3:]))[-300:]
