"""The names that a user gives doctor, as the diagnosis spells them."""

import re

from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._packages.gpu_package import gpu_package_of, gpu_packages
from ongpu._packages.registry import framework_of, frameworks
from ongpu._packages.routes import engines_of, installed_requires, providers
from ongpu._packages.spellings import real_name
from ongpu._system.words import did_you_mean


def subject_names(given: str, environment: Environment | None) -> list[str]:
    """Find what to judge for a name: a framework by any of its names, or a distribution with a way to the GPU."""
    name = real_name(re.sub(r"\[[\w, -]*\]$", "", given))
    installed = {found.package.name: found.name for found in environment.installations} if environment else {}
    if name in installed.values() or any(name in family.companions for family in frameworks().values()):
        return [name]
    if framework := framework_of(name):
        return [framework.name]
    requires = installed_requires(environment) if environment else {}
    if gpu_package_of(name):
        return [build for build in providers(name, requires) if gpu_package_of(build)][:1] or [name]
    if environment and name in requires:
        if engines_of(name, requires, installed):
            return [name]
        optional = installed_requires(environment, with_extras=True)[name]
        if under := [installed[required] for required in optional if required in installed]:
            return under
        raise InputError(
            f"{name} holds no GPU code, loads no CUDA library, and requires no GPU package that is installed.",
            "Leave the name out to judge all that is installed.",
        )
    names = list(dict.fromkeys([*frameworks(), *installed.values()]))
    guess = did_you_mean(name, [*names, *gpu_packages()])
    raise InputError(
        f"{given[:80]!r} is neither a framework nor a package that is installed.{guess}",
        f"Name one of: {', '.join(names)}.",
    )
