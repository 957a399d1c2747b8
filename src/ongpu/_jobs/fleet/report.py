"""A fleet from saved snapshots. They are read one at a time, and little of each is kept."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ongpu._collect.machines import snapshot_files
from ongpu._collect.snapshot import load_snapshot
from ongpu._diagnose.fleet.node import Reading
from ongpu._diagnose.fleet.summary import summarise
from ongpu._diagnose.fleet.visits import absent_node
from ongpu._jobs.fleet.shared import Shared, read_node_with, read_shared
from ongpu._model.errors import InputError
from ongpu._model.fleet import Fleet


def report(paths: Sequence[str], *, env: str | None = None) -> Fleet:
    """A snapshot's own environment is judged, unless `env` names a shared one."""
    files = _named_files(paths)
    shared = read_shared(env, paths[0] if len(paths) == 1 else None)
    return summarise(_read(name, file, shared) for name, file in files.items())


def passed_over(paths: Sequence[str]) -> list[Path]:
    """What lies in these folders and is not read. It may be a node that the user expects to see."""
    folders = [Path(path) for path in paths if os.path.isdir(path)]
    read = {*map(Path, paths), *(file for folder in folders for file in snapshot_files(folder))}
    return sorted(one for folder in folders for one in folder.iterdir() if one not in read and one.name[0] != ".")


def _named_files(paths: Sequence[str]) -> dict[str, Path]:
    """Files of one name in several folders are told apart by their paths."""
    if missing := next((path for path in paths if not os.path.lexists(path)), None):
        raise InputError(f"There is no {missing}.", "Give snapshots, or folders of them.")
    files = {os.path.abspath(file): file for path in paths for file in snapshot_files(Path(path))}
    stems = Counter(file.stem for file in files.values())
    return {file.stem if stems[file.stem] == 1 else str(file): file for file in files.values()}


def _read(name: str, file: Path, shared: Shared | None) -> Reading:
    try:
        snapshot = load_snapshot(file)
    except InputError as error:
        return absent_node(name, "unreadable", error.message)
    return read_node_with(shared, name, snapshot)
