"""The script that runs the probe on a node, and what comes back from it."""

import shlex
from typing import Any

import msgspec

from ongpu._clusters.cluster import Reply, last_words
from ongpu._collect.snapshot import damage_in, snapshot_of
from ongpu._model.bench import GpuBench
from ongpu._model.fleet import Absence
from ongpu._model.proof import DriverResult
from ongpu._model.snapshot import Snapshot
from ongpu._probe.bundle import bundle
from ongpu._probe.driver_proof import last_report
from ongpu._probe.node import MARKER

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


class _Measured(msgspec.Struct):
    gpus: list[GpuBench] = []
    error: str = ""


class Visit(msgspec.Struct):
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
