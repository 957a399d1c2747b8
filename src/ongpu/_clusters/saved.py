"""Folders of saved snapshots, with a file for each node."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec

from ongpu._collect.machines import snapshot_files
from ongpu._collect.snapshot import load_snapshot
from ongpu._model.errors import InputError
from ongpu._model.snapshot import Snapshot
from ongpu._system.backups import back_up
from ongpu._system.files import make_folders, write_atomically
from ongpu._system.progress import Progress


def made_folder(folder: Path) -> Path:
    try:
        make_folders(folder)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}.", "Give --save another folder.") from None
    return folder


def save_snapshot(snapshot: Snapshot, folder: Path, node: str, progress: Progress) -> None:
    """Replace the node's older snapshot. Any other file that has its name is kept."""
    path = folder / f"{quote(node, safe=':@')}.json"
    if path.is_file():
        try:
            load_snapshot(path)
        except InputError:
            progress(f"{path} was no snapshot, and is kept as {back_up(path, path.read_bytes())}")
    write_atomically(path, msgspec.json.encode(snapshot))


def passed_over(paths: Sequence[str]) -> list[Path]:
    """What lies in these folders and is not read. It may be a node that the user expects to see."""
    folders = [Path(path) for path in paths if os.path.isdir(path)]
    read = {*map(Path, paths), *(file for folder in folders for file in snapshot_files(folder))}
    present = [path for folder in folders for path in folder.iterdir()]
    return sorted(path for path in present if path not in read and not path.name.startswith("."))


def files_by_node(paths: Sequence[str]) -> dict[str, Path]:
    """Each snapshot under its node's name. Files of one name in several folders are told apart by their paths."""
    if missing := next((path for path in paths if not os.path.lexists(path)), None):
        raise InputError(f"There is no {missing}.", "Give snapshots, or folders of them.")
    files = {os.path.abspath(file): file for path in paths for file in snapshot_files(Path(path))}
    stems = Counter(file.stem for file in files.values())
    return {file.stem if stems[file.stem] == 1 else str(file): file for file in files.values()}
