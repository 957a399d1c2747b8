"""Which packages have a proof or a benchmark, and which of them an environment holds.

A package has one if its folder has `guest/proof.py` or `guest/bench.py`. Nothing else is asked of it.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._model.proof import DRIVER
from ongpu._packages import known
from ongpu._packages.base import Framework
from ongpu._packages.features import features
from ongpu._packages.gpu_package import gpu_packages
from ongpu._packages.registry import frameworks
from ongpu._packages.routes import providers
from ongpu._packages.spellings import folder_of, real_name
from ongpu._system.words import did_you_mean

Kind = Literal["proof", "bench"]  # Of guest script.


class ToCheck(Struct):
    to_prove: list[str]  # By the names of their folders.
    to_import: list[str]  # They have no proof.


def has_script(name: str, kind: Kind = "proof") -> bool:
    return Path(known.__path__[0], name.replace("-", "_"), "guest", f"{kind}.py").exists()


def choose(names: Iterable[str]) -> ToCheck:
    """Tell the distributions that a proof covers from those that can only be imported."""
    folders = {name: folder_of(name) for name in names}
    to_prove = [folder for folder in dict.fromkeys(folders.values()) if folder in features() or has_script(folder)]
    return ToCheck(to_prove, [name for name, folder in folders.items() if folder not in to_prove])


def provable(kind: Kind = "proof") -> list[Framework]:
    """The frameworks that are tried when none is named."""
    with_script = [framework for framework in frameworks().values() if has_script(framework.name, kind)]
    return [framework for framework in with_script if not framework.comes_along]


def spelled(names: Sequence[str]) -> list[str]:
    """Normalise what the user named: a known package may go by its title or its module. The driver is left out."""
    aliases = {real_name(package.module): name for name, package in gpu_packages().items()}
    aliases |= {real_name(framework.title.replace(" ", "-")): name for name, framework in frameworks().items()}
    aliases |= {real_name(name): name for name in features()}
    normalised = [real_name(name.partition("[")[0]) for name in names]
    return list(dict.fromkeys(aliases.get(name, name) for name in normalised if name != DRIVER))


def to_measure(names: Sequence[str]) -> list[str]:
    """The frameworks with these names, each of which must have a benchmark."""
    measurable = [name for name in frameworks() if has_script(name, "bench")]
    for name in spelled(names):
        if folder_of(name) not in measurable:
            message = f"There is no bench for {name!r}.{did_you_mean(name, measurable)}"
            raise InputError(message, f"Name one of: {', '.join([DRIVER, *measurable])}.")
    return list(dict.fromkeys(map(folder_of, spelled(names))))


def installed_for_gpu(environment: Environment, kind: Kind = "proof") -> list[str]:
    found = []
    for framework in provable(kind):
        is_meant_for_gpu = not framework.proven_with or environment.find(framework.proven_with)
        if is_meant_for_gpu and is_installed(framework.name, environment):
            found.append(framework.name)
    return found


def is_installed(name: str, environment: Environment) -> bool:
    name = owner_of(name)
    if providers(name, {distribution.name for distribution in environment.distributions}):
        return True
    # Nightly and source builds go by other names or by none.
    folder = module_of(name).replace(".", os.sep)
    return any(os.path.isfile(os.path.join(path, folder, "__init__.py")) for path in environment.paths)


def owner_of(name: str) -> str:
    """The package behind a proof's name, which may be that of a feature."""
    return features()[name].owner if name in features() else name


def module_of(name: str) -> str:
    name = owner_of(name)
    package = frameworks().get(name) or gpu_packages().get(name)
    return package.module if package else name.replace("-", "_")
