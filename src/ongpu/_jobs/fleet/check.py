"""Send the probe to every node of a cluster, and judge what comes back."""

import shlex
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from ongpu._clusters.cluster import Cluster, Reply, last_words
from ongpu._collect.snapshot import damage_in, load_snapshot, snapshot_of
from ongpu._diagnose.fleet.node import Reading
from ongpu._diagnose.fleet.summary import summarise
from ongpu._diagnose.fleet.visits import absent_node, add_interpreter_fault, add_proofs
from ongpu._jobs.fleet.shared import Shared, read_node_with, read_shared
from ongpu._model.bench import GpuBench
from ongpu._model.errors import InputError
from ongpu._model.fleet import Absence, Fleet
from ongpu._model.proof import DriverResult
from ongpu._model.snapshot import Snapshot
from ongpu._probe.bundle import bundle
from ongpu._probe.driver_proof import last_report
from ongpu._probe.node import MARKER
from ongpu._system.backups import back_up
from ongpu._system.files import make_folders, write_atomically
from ongpu._system.node_names import folded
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


class _Measured(msgspec.Struct):
    gpus: list[GpuBench] = []
    error: str = ""


class _Visit(msgspec.Struct):
    facts: dict[str, Any]
    interpreter_fault: str = ""
    proofs: list[DriverResult] = []
    measured: _Measured = msgspec.field(default_factory=_Measured)


def check(
    cluster: Cluster,
    *,
    prove: bool = False,
    env: str | None = None,
    save: str | None = None,
    timeout: int,
    parallel: int,
    progress: Progress,
) -> Fleet:
    """`save` is a folder that gets the snapshot of each node that answers."""
    shared = read_shared(env, save)
    folder = None if save is None else _made(Path(save))
    interpreter = shared.environment.executable if shared else None
    probe = bundle(f"from ongpu_probe.node import visit\nvisit({timeout}, {prove}, {interpreter!a})")
    script = _SCRIPT.format(own=shlex.quote(interpreter or ""), probe=probe, no_python=_NO_PYTHON)
    readings = []
    for reply in cluster.run(script, timeout=timeout, parallel=parallel, progress=progress):
        if answer := _understood(reply):
            readings.append(_judged(reply.node, *answer, shared, prove=prove))
            if folder:
                _save(answer[0], folder / f"{quote(reply.node, safe=':@')}.json", progress)
        else:
            readings.append(absent_node(reply.node, *_why_not(reply, timeout)))
    if folder and (lacking := [one.node.name for one in readings if not one.node.gpus]):
        progress(f"No snapshot came from {folded(lacking)}. Any that {folder} has of them is older.")
    return summarise(readings)


def _made(folder: Path) -> Path:
    try:
        make_folders(folder)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}.", "Give --save another folder.") from None
    return folder


def _save(snapshot: Snapshot, path: Path, progress: Progress) -> None:
    """An older snapshot is replaced. Any other file that has the node's name is kept."""
    if path.is_file():
        try:
            load_snapshot(path)
        except InputError:
            progress(f"{path} was no snapshot, and is kept as {back_up(path, path.read_bytes())}")
    write_atomically(path, msgspec.json.encode(snapshot))


def _understood(reply: Reply) -> tuple[Snapshot, _Visit] | None:
    """A whole answer counts, whatever was printed around it and however the job then ended."""
    try:
        visit = msgspec.convert(last_report(reply.output, MARKER), _Visit)
        snapshot = snapshot_of(visit.facts)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    return None if any(damage_in(snapshot)) else (snapshot, visit)


def _judged(name: str, snapshot: Snapshot, visit: _Visit, shared: Shared | None, *, prove: bool) -> Reading:
    reading = read_node_with(shared, name, snapshot)
    if shared and visit.interpreter_fault:
        add_interpreter_fault(reading, shared.environment.executable, visit.interpreter_fault)
    if prove:
        add_proofs(reading, [one.as_proof() for one in visit.proofs], visit.measured.gpus, visit.measured.error)
    return reading


def _why_not(reply: Reply, timeout: int) -> tuple[Absence, str]:
    if reply.absence == "hanging":
        return "hanging", f"it was given {timeout} s"
    if reply.absence:
        return reply.absence, last_words(reply.complaint)
    if _NO_PYTHON in reply.output:
        return "no-python", ""
    said = last_words(reply.output) or last_words(reply.complaint)
    return "junk", f"it said: {said}" if said else "it said nothing"
