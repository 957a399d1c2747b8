"""Wheels that hold only metadata, through which uv's resolver sees packages that are installed but in no index."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ongpu._install.index.requirement_lines import parsed_requirements
from ongpu._model.environment import Distribution

# Part of each file name, so that a stand-in is never taken for the real wheel.
BUILD_TAG = "0standin"


def write_stand_ins(
    distributions: Sequence[Distribution], folder: Path, *, exact: Sequence[Distribution] = ()
) -> dict[str, Version]:
    """Write the wheels and return their versions. Those in `exact` state all their needs, the rest those met."""
    versions = {}
    for distribution in distributions:
        try:
            versions[distribution.name] = Version(distribution.version)
        except InvalidVersion:
            continue  # No requirement could name it.
    for distribution in distributions:
        if version := versions.get(distribution.name):
            needs = (
                parsed_requirements(distribution) if distribution in exact else _needs_as_met(distribution, versions)
            )
            write_stand_in(folder, distribution.name, version, needs, f"{BUILD_TAG}-py2.py3-none-any")
    return versions


def write_stand_in(folder: Path, name: str, version: Version, needs: Iterable[Requirement], tags: str) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    for need in needs:
        metadata += [*(f"Provides-Extra: {extra}" for extra in _extras(need)), f"Requires-Dist: {need}"]
    with zipfile.ZipFile(folder / f"{stem}-{tags}.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(metadata) + "\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "".join(f"{member},,\n" for member in wheel.namelist()))


def _extras(requirement: Requirement) -> list[str]:
    return re.findall(r'extra == "([^"]+)"', str(requirement.marker))


def _needs_as_met(distribution: Distribution, versions: Mapping[str, Version]) -> Iterator[Requirement]:
    """Its needs, loosened to what is installed: one that is not met today is no reason to refuse it."""
    for requirement in parsed_requirements(distribution):
        extras = _extras(requirement)
        installed = versions.get(canonicalize_name(requirement.name))
        if not extras and installed is None:
            continue
        requirement.url = None
        if not extras and installed and not requirement.specifier.contains(installed, prereleases=True):
            requirement.specifier = Requirement(requirement.name).specifier
        yield requirement
