"""`export`: write a lock for pip or uv."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ongpu._install.environment.lock_file import read_lock
from ongpu._install.lacks import lacks_of
from ongpu._install.lock_formats import as_pylock, as_requirements
from ongpu._model.lock import Export
from ongpu._system.files import write_atomically


def export(
    lock: str, format_name: str | None, path: Path | None, *, offline: bool, find_links: Sequence[str]
) -> Export:
    """Word a lock, and write it to `path`, whose name gives the format when none is named."""
    stored = read_lock(Path(os.path.expanduser(lock)))
    format_name = format_name or ("pylock.toml" if path and path.suffix == ".toml" else "requirements.txt")
    if format_name == "pylock.toml":
        sources = stored.request.sources
        sources = replace(sources, offline=offline, find_links=[*find_links, *sources.find_links])
        text = as_pylock(stored, sources, path.parent if path else Path.cwd())
    else:
        text = as_requirements(stored)
    if path:
        write_atomically(path, text.encode())
    return Export(format=format_name, output=str(path) if path else None, text=text, lacks=lacks_of(stored))
