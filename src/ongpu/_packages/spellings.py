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


def name_in(line: str) -> str:
    """The normalised name that a requirement starts with; empty for a path or URL."""
    match = re.match(r"([A-Za-z0-9][\w.-]*) *(?:$|[\[<>=!~;@(])", line)
    return canonicalize_name(match[1]) if match else ""


def owner_of(name: str) -> str:
    """The framework of which this distribution is a build, or else the name itself."""
    framework = framework_of(name)
    return framework.name if framework and name in framework.distributions else name


def leading_name(line: str) -> str:
    """The normalised name that a line of requirements starts with, however malformed the rest is."""
    return canonicalize_name(re.split(r"[^\w.-]", line.strip(), maxsplit=1)[0])


def required_names(distribution: Distribution, *, with_extras: bool = True) -> set[str]:
    return {leading_name(line) for line in distribution.requires if with_extras or "extra" not in line}
