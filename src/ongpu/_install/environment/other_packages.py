"""What the user's other packages in an environment need."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ongpu._install.environment.changes import collide
from ongpu._install.index.requirement_lines import parsed_requirements
from ongpu._model.environment import Distribution, Environment
from ongpu._model.finding import Finding
from ongpu._packages.registry import framework_of


def broken_needs(others: Sequence[Distribution], before: Environment, after: Environment) -> list[Finding]:
    """The needs of the user's other packages that were met, and no longer are."""
    broken = [
        f"{found.name} {found.version} needs {need}"
        for found in others
        for need in parsed_requirements(found)
        if not need.marker or need.marker.evaluate(_markers(after))
        if [_meets(need.name, str(need.specifier), one) for one in (before, after)] == [True, False]
    ]
    summary = "Packages that were already there no longer have what they ask for"
    return (
        [Finding(cause="dependency-mismatch", severity="warning", summary=summary, evidence=broken)] if broken else []
    )


def _meets(name: str, specifier: str, environment: Environment) -> bool:
    name = canonicalize_name(name)
    framework = framework_of(name)
    found = environment.find(name)
    if found is None:  # Another build of a framework provides the same module.
        return bool(framework) and any(collide(name, other.name) for other in environment.distributions)
    return is_version(found.version) and SpecifierSet(specifier).contains(found.version, prereleases=True)


def needs_of(distributions: Sequence[Distribution], live: Environment) -> list[str]:
    needs = (need for found in distributions for need in parsed_requirements(found) if need.specifier)
    return [f"{need.name}{need.specifier}" for need in needs if not need.marker or need.marker.evaluate(_markers(live))]


def _markers(environment: Environment) -> dict[str, str]:
    return {
        "python_full_version": environment.python,
        "python_version": environment.python.rpartition(".")[0],
        "extra": "",
    }


def is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return True
