"""A fleet from saved snapshots. They are read one at a time, and little of each is kept."""

from collections.abc import Sequence
from pathlib import Path

from ongpu._clusters.saved import files_by_node
from ongpu._collect.snapshot import load_snapshot
from ongpu._diagnose.fleet.node import NodeReading, SharedEnvironment, read_node
from ongpu._diagnose.fleet.summary import summarise
from ongpu._diagnose.fleet.visits import absent_node
from ongpu._jobs.fleet.shared import read_shared
from ongpu._model.errors import InputError
from ongpu._model.fleet import Fleet


def report(paths: Sequence[str], *, env: str | None = None) -> Fleet:
    """Judge saved snapshots, each with its own environment unless `env` names a shared one."""
    files = files_by_node(paths)
    shared = read_shared(env, paths[0] if len(paths) == 1 else None)
    return summarise(_read(name, file, shared) for name, file in files.items())


def _read(name: str, file: Path, shared: SharedEnvironment | None) -> NodeReading:
    try:
        snapshot = load_snapshot(file)
    except InputError as error:
        return absent_node(name, "unreadable", error.message)
    return read_node(name, snapshot, shared)
