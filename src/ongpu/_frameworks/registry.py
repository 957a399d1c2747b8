"""Every framework, found by its file."""

import importlib
import os
from fnmatch import fnmatchcase
from functools import cache

from ongpu._frameworks import known
from ongpu._frameworks.base import Framework

KERAS_BACKENDS = ("tensorflow", "jax", "torch", "theano")  # The preferred first.


@cache
def frameworks() -> dict[str, Framework]:
    names = sorted(name[:-3] for name in os.listdir(known.__path__[0]) if name.endswith(".py") and name[0] != "_")
    found = (importlib.import_module(f"{known.__name__}.{name}").FRAMEWORK for name in names)
    return {framework.name: framework for framework in found}


def framework_of(name: str) -> Framework | None:
    """The framework that this normalised SPEC name or distribution belongs to."""
    for framework in frameworks().values():
        if name in (framework.name, *framework.distributions, *framework.plugins, *framework.companions):
            return framework
    return None


@cache
def is_essential(file_name: str) -> bool:
    """Whether some framework cannot work without this library's code."""
    return any(fnmatchcase(file_name, pattern) for pattern in _essential_patterns())


@cache
def _essential_patterns() -> set[str]:
    return {pattern for one in frameworks().values() for pattern in one.essential}
