"""The names that people type for a framework, and the names that an index knows."""

import re

from packaging.utils import canonicalize_name

from ongpu._model.environment import Distribution
from ongpu._packages.gpu_package import gpu_package_of
from ongpu._packages.registry import framework_of, frameworks


def real_name(typed: str) -> str:
    """The normalised name of the package that was meant."""
    name = canonicalize_name(typed.strip())
    for framework in frameworks().values():
        if name in framework.spellings:
            return framework.spellings[name]
    return name


def folder_of(distribution: str) -> str:
    """The name of the known package that it belongs to, or else its own."""
    known = gpu_package_of(distribution) or framework_of(distribution)
    return known.name if known else distribution


def leading_name(line: str) -> str:
    """The normalised name that a line of requirements starts with, however malformed the rest is."""
    return canonicalize_name(re.split(r"[^\w.-]", line.strip(), maxsplit=1)[0])


def required_names(distribution: Distribution, *, with_extras: bool = True) -> set[str]:
    return {leading_name(line) for line in distribution.requires if with_extras or "extra" not in line}
