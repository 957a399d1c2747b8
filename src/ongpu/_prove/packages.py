"""Which packages have a proof or a benchmark, and which of them an environment holds.

A package has one if its folder has `guest/proof.py` or `guest/bench.py`. Nothing else is asked of it.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name

from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._model.proof import DRIVER
from ongpu._packages import known
from ongpu._packages.base import Framework
from ongpu._packages.layout import Layout
from ongpu._packages.registry import framework_of, frameworks, parts
from ongpu._system.words import did_you_mean

Kind = Literal["proof", "bench"]  # Of guest script.


def has_script(name: str, kind: Kind = "proof") -> bool:
    return Path(known.__path__[0], name.replace("-", "_"), "guest", f"{kind}.py").exists()


def provable(kind: Kind = "proof") -> list[Framework]:
    """The frameworks that are tried when none is named. Any other package is tried only by name."""
    return [framework for framework in frameworks().values() if has_script(framework.name, kind)]


def named(names: Sequence[str], kind: Kind = "proof") -> list[Framework]:
    """The packages with these names, titles or distributions. The driver may be named, and is none of them."""
    packages = [_by_name(name, kind) for name in names if name.lower() != DRIVER]
    return list({package.name: package for package in packages}.values())


def installed_for_gpu(environment: Environment, kind: Kind = "proof") -> list[Framework]:
    found = []
    for framework in provable(kind):
        is_meant_for_gpu = not framework.proven_with or environment.find(framework.proven_with)
        if is_meant_for_gpu and is_installed(framework, environment):
            found.append(framework)
    return found


def is_installed(framework: Framework, environment: Environment) -> bool:
    if any(environment.find(name) for name in framework.distributions):
        return True
    # Nightly and source builds go by other names or by none.
    return any(os.path.isfile(os.path.join(path, framework.module, "__init__.py")) for path in environment.paths)


def _by_name(name: str, kind: Kind) -> Framework:
    key = canonicalize_name(name.strip())
    names = [package for package in parts("__init__") if has_script(package, kind)]
    owner = framework_of(key)
    for package in map(_described, names):
        if package is owner or key in (package.name, package.title.lower().replace(" ", "-")):
            return package
    guess = did_you_mean(key, names)
    raise InputError(f"There is no {kind} for {name!r}.{guess}", f"Name one of: {', '.join([DRIVER, *names])}.")


def _described(name: str) -> Framework:
    """A package that is no framework goes by its folder's name, and is taken to compute only on a GPU."""
    if name in frameworks():
        return frameworks()[name]
    module = name.replace("-", "_")
    return Framework(
        name=name, title=name, module=module, distributions=(name,), gpu_only=True, layout=lambda _: Layout()
    )
