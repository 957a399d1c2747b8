"""The names that a user gives doctor, as the diagnosis spells them."""

import re

from ongpu._model.environment import Distribution, Environment
from ongpu._model.errors import InputError
from ongpu._packages.gpu_package import gpu_package_of
from ongpu._packages.registry import framework_of, frameworks
from ongpu._packages.spellings import leading_name, real_name
from ongpu._system.words import did_you_mean


def subject_names(given: str, environment: Environment | None) -> list[str]:
    """A framework by any of its names, an extension, or those that another package computes through."""
    name, known = real_name(re.sub(r"\[[\w, -]*\]$", "", given)), frameworks().values()
    installed = [installation.name for installation in environment.installations] if environment else []
    if name in installed or any(name in family.companions for family in known):
        return [name]
    if framework := framework_of(name):
        return [framework.name]
    if environment and (package := environment.find(name)):
        if under := [installed_name for installed_name in installed if installed_name in _needs(package)]:
            return under
        raise InputError(
            f"{name} has no GPU code of its own, and requires no framework that is installed.",
            "Leave the name out to judge all that is installed.",
        )
    names = list(dict.fromkeys([*frameworks(), *installed]))
    raise InputError(
        f"{given[:80]!r} is neither a framework nor a package that is installed.{did_you_mean(name, names)}",
        f"Name one of: {', '.join(names)}.",
    )


def _needs(package: Distribution) -> set[str]:
    """The packages and frameworks that it computes through."""
    if known := gpu_package_of(package.name):
        return set(known.engines)
    names = {real_name(leading_name(line)) for line in package.requires}
    return names | {framework.name for framework in map(framework_of, names) if framework}
