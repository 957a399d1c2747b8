"""Which frameworks have a proof, and which of them an environment holds."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name

from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._model.proof import DRIVER
from ongpu._packages import guest, known
from ongpu._packages.base import Framework
from ongpu._packages.registry import framework_of, frameworks
from ongpu._system.words import did_you_mean

HARNESS = Path(guest.__file__).with_name("harness.py")
_KNOWN = Path(known.__file__).parent
Kind = Literal["proof", "bench"]  # Of guest script.


def provable(kind: Kind = "proof") -> list[Framework]:
    return [one for one in frameworks().values() if (_KNOWN / one.name / "guest" / f"{kind}.py").exists()]


def named(names: Sequence[str], kind: Kind = "proof") -> list[Framework]:
    """The frameworks with these names, titles or distributions. The driver may be named, and is none of them."""
    return list(dict.fromkeys(_by_name(name, kind) for name in names if name.lower() != DRIVER))


def installed_for_gpu(environment: Environment, kind: Kind = "proof") -> list[Framework]:
    installed = (one for one in provable(kind) if is_installed(one, environment))
    return [one for one in installed if not one.proven_with or environment.find(one.proven_with)]


def is_installed(framework: Framework, environment: Environment) -> bool:
    """Nightly and source builds go by other names or by none, so the package itself counts too."""
    return any(environment.find(name) for name in framework.distributions) or any(
        os.path.isfile(os.path.join(path, framework.module, "__init__.py")) for path in environment.paths
    )


def _by_name(name: str, kind: Kind) -> Framework:
    key, known = canonicalize_name(name.strip()), provable(kind)
    owner = framework_of(key)
    for framework in known:
        if framework is owner or key == framework.title.lower().replace(" ", "-"):
            return framework
    names = [framework.name for framework in known]
    guess = did_you_mean(key, names)
    raise InputError(f"There is no {kind} for {name!r}.{guess}", f"Name one of: {', '.join([DRIVER, *names])}.")
