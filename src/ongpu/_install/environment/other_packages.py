"""What the user's other packages in an environment need."""

from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ongpu._install.environment.changes import collide
from ongpu._install.index.requirement_lines import parsed_requirements
from ongpu._model.environment import Distribution, Environment
from ongpu._model.finding import Finding
from ongpu._packages.registry import framework_of


def broken_needs(others: Sequence[Distribution], before: Environment, after: Environment) -> list[Finding]:
    """Warn of the needs of the user's other packages that were met, and no longer are."""
    broken = []
    for found, need in _needs(others, after):
        if _is_met(need, before) and not _is_met(need, after):
            broken.append(f"{found.name} {found.version} needs {need}")
    if not broken:
        return []
    summary = "Packages that were already there no longer have what they ask for"
    return [Finding(cause="dependency-mismatch", severity="warning", summary=summary, evidence=broken)]


def _is_met(need: Requirement, environment: Environment) -> bool:
    name = canonicalize_name(need.name)
    if found := environment.find(name):
        return is_version(found.version) and need.specifier.contains(found.version, prereleases=True)
    # Another build of a framework provides the same module.
    return bool(framework_of(name)) and any(collide(name, build.name) for build in environment.distributions)


def needs_of(distributions: Sequence[Distribution], live: Environment) -> list[str]:
    return [f"{need.name}{need.specifier}" for _, need in _needs(distributions, live) if need.specifier]


def _needs(distributions: Sequence[Distribution], live: Environment) -> Iterator[tuple[Distribution, Requirement]]:
    markers = {"python_full_version": live.python, "python_version": live.python.rpartition(".")[0], "extra": ""}
    for found in distributions:
        for need in parsed_requirements(found):
            if not need.marker or need.marker.evaluate(markers):
                yield found, need


def is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return True
