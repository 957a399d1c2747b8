"""A lock in the formats that pip and uv install from."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ongpu._catalog.pythons import uv_serves
from ongpu._install.environment.lock_file import read_lock
from ongpu._install.index.assignments import page_of
from ongpu._install.index.references import with_login
from ongpu._install.index.urls import is_local, local_path, without_credentials
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.lock import Export, Lock, LockedPackage
from ongpu._model.plan import Package, Sources
from ongpu._probe.secrets import REFERENCE, with_references
from ongpu._system.files import write_atomically


def export(
    lock: str, format_name: str | None, path: Path | None, *, offline: bool, find_links: Sequence[str]
) -> Export:
    """The text is also written to `path`, whose name gives the format when none is named."""
    stored = read_lock(Path(os.path.expanduser(lock)))
    format_name = format_name or ("pylock.toml" if path and path.suffix == ".toml" else "requirements.txt")
    if format_name == "pylock.toml":
        sources = stored.request.sources
        sources = replace(sources, offline=offline, find_links=[*find_links, *sources.find_links])
        text = _as_pylock(stored, sources, path.parent if path else Path.cwd())
    else:
        text = _as_requirements(stored)
    if path:
        write_atomically(path, text.encode())
    return Export(format=format_name, output=str(path) if path else None, text=text)


def _as_requirements(lock: Lock) -> str:
    """pip takes hashes for every line or none, and a source tree has none."""
    hashed = all(wheel.hashes for wheel in lock.wheels if not wheel.provided)
    sources = lock.request.sources
    lines = [*_notes(lock), "# Install it with: pip install --no-deps -r FILE"]
    lines += [] if hashed else ["# It has no hashes, since a source tree cannot have one."]
    lines += [f"--index-url {sources.index_url}"] if sources.index_url else []
    lines += [f"--extra-index-url {url}" for url in sources.further_indexes]
    lines += [f"--find-links {place}" for place in sources.find_links]
    for wheel in lock.wheels:
        if wheel.index:  # The package's own page, so that the vendor's index serves no other package.
            lines.append(f"--find-links {without_credentials(wheel.index).rstrip('/')}/{wheel.name}/")
        elif wheel.assigned and hashed:
            lines.append(f"--find-links {page_of(wheel.assigned)}")
    # Without hashes, only its address keeps another index's file from standing in for an assigned package.
    assigned = [] if hashed else [wheel for wheel in lock.wheels if wheel.assigned]
    addresses = _addresses(lock, assigned) if assigned else {}
    for wheel in lock.wheels:
        line = addresses.get(wheel.name) or (wheel.hashed_requirement if hashed else wheel.requirement)
        if not wheel.provided:
            lines.append(
                with_login(line, [*lock.request.requirements, *([wheel.assigned.url] if wheel.assigned else [])])
            )
    return "\n".join(lines) + "\n"


def _addresses(lock: Lock, wheels: Sequence[LockedPackage]) -> dict[str, str]:
    from ongpu._install.uv.resolver import files_of, hashes_of

    lines = {}
    for package in _with_files(lock, wheels, lock.request.sources):
        file = files_of(package)[0]
        url = with_references(without_credentials(file.get("url") or Path(file["path"]).as_uri()))
        lines[package["name"]] = f"{package['name']} @ {url}#{hashes_of(file)[0].replace(':', '=')}"
    return lines


def _as_pylock(lock: Lock, sources: Sources, folder: Path) -> str:
    if not uv_serves(lock.python):
        raise InputError(f"No installer for Python {lock.python} reads a pylock.toml.", "Export a .txt file instead.")
    packages = _with_files(lock, [wheel for wheel in lock.wheels if not wheel.provided], sources)
    lines = ['lock-version = "1.0"', 'created-by = "ongpu"', f'requires-python = "=={lock.python}.*"']
    lines += [] if packages else ["packages = []"]
    for package in packages:
        lines += ["", "[[packages]]", *(f"{key} = {_toml(value, folder)}" for key, value in package.items() if value)]
    notes = list(_notes(lock))
    if names := ", ".join(sorted(set(re.findall(REFERENCE, "\n".join(lines))))):
        notes.append(f"# Installers fill in no variables here. Do so in a private copy, as with envsubst: {names}")
    return "\n".join([*notes, *lines]) + "\n"


def _with_files(lock: Lock, wheels: Sequence[LockedPackage], sources: Sources) -> list[dict[str, Any]]:
    """The index is asked for each file's address. Only files with a locked hash are taken."""
    from ongpu._install.uv.resolver import compile_pylock, files_of, hashes_of

    packages = compile_pylock(
        [with_login(wheel.requirement, lock.request.requirements) for wheel in wheels],
        [],
        python=f"{lock.python}.99",
        target=lock.plan.targets[0],
        sources=replace(sources, assigned=[wheel.assigned for wheel in wheels if wheel.assigned]),
        as_of=None,
        vendor=[Package(wheel.name, wheel.version or "", wheel.index) for wheel in wheels],
        flags=["--no-deps"],
    )
    hashes = {wheel.name: set(wheel.hashes) for wheel in wheels}
    for package in packages:
        del package["assigned"]
        locked = hashes[package["name"]]
        kept = [file for file in files_of(package) if locked.intersection(hashes_of(file))]
        if locked and not kept:
            raise OngpuError(f"The index has no file of {package['name']} with a locked hash.", "Check the mirror.")
        package["wheels"] = [file for file in package.get("wheels", ()) if file in kept]
        if package.get("sdist") not in kept:
            package.pop("sdist", None)
    return packages


def _notes(lock: Lock) -> Iterator[str]:
    yield f"# Exported by ongpu, for Python {lock.python}."
    for name, value in lock.plan.settings.items():
        yield f"# Programs need this variable: {json.dumps(f'{name}={value}')[1:-1]}"
    if lock.conda:
        chosen = {package.name for package in lock.plan.packages} | {"python"}
        specs = " ".join(f"{one.name}={one.version}" for one in lock.conda if one.name in chosen)
        yield f"# This file cannot carry the packages from conda-forge, which must be there first: {specs}"
    for part in lock.plan.manual:
        if part.part != "wheel":
            yield f"# This file cannot carry your own copy of {json.dumps(part.file)[1:-1]}."
    if provided := [wheel.requirement for wheel in lock.wheels if wheel.provided]:
        yield f"# It builds on packages that were there already: {' '.join(provided)}"


def _toml(value: Any, folder: Path) -> str:
    if isinstance(value, list):
        return "[" + "".join(f"\n    {_toml(item, folder)}," for item in value) + "\n]"
    if isinstance(value, dict):
        table = {key: item for key, item in value.items() if key != "upload-time"}
        if is_local(table.get("url", "")) and "commit-id" not in table:
            table["path"] = str(local_path(table.pop("url")))
        if "path" in table:
            table["path"] = os.path.relpath(table["path"], folder)
        return "{ " + ", ".join(f"{key} = {_toml(item, folder)}" for key, item in table.items()) + " }"
    return json.dumps(
        with_references(without_credentials(value)) if isinstance(value, str) else value, ensure_ascii=False
    )
