"""Read an environment with all that is installed in it, and cut that down to what may be shared."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from ongpu import __version__
from ongpu._collect.installations.extensions import read_extensions
from ongpu._collect.installations.frameworks import read_framework
from ongpu._collect.installations.survey import Survey, is_of_the_stack
from ongpu._collect.interpreters import read_environment
from ongpu._model.environment import Environment
from ongpu._model.installation import Installation
from ongpu._packages.registry import frameworks
from ongpu._packages.spellings import leading_name
from ongpu._probe.memo import Memo
from ongpu._system.files import cache_folder

# Public packages whose version can break a framework that does not ask for them.
_BEARING = "numpy scipy protobuf h5py keras tf-keras ml-dtypes mako pygpu llvmlite setuptools pip gast"


def survey_environment(interpreter: Path, env: Mapping[str, str] | None = None) -> Environment:
    """An interpreter that hangs or crashes gives an environment with a `failure`."""
    return with_installations(read_environment(interpreter, even_if_it_fails=True), env)


def with_installations(environment: Environment, env: Mapping[str, str] | None = None) -> Environment:
    memo = Memo(str(cache_folder("binaries") / f"{__version__}.memo"))
    survey = Survey(environment, os.environ if env is None else env, memo)
    readings = {name: reading for name, one in frameworks().items() if (reading := read_framework(one, survey))}
    installations = [*(one.installation for one in readings.values()), *read_extensions(survey, readings)]
    memo.save()
    _share_builds(installations)
    platform = f"linux-{os.uname().machine}" if sys.platform == "linux" else None
    return replace(environment, installations=installations, platform=platform)


def without_unrelated(environment: Environment) -> Environment:
    """Other packages, and the folders of a user's own projects, may have private names."""
    own = {one.package.name for one in environment.installations}
    providers = {one.package.name for one in environment.installations if one.kind == "framework"}
    of_frameworks = (one for one in environment.distributions if one.name in providers or is_of_the_stack(one.name))
    kept = own | set(_BEARING.split()) | {leading_name(line) for one in of_frameworks for line in one.requires}

    def is_kept(name: str) -> bool:
        return name in kept or is_of_the_stack(name)

    distributions = [
        replace(one, requires=[line for line in one.requires if is_kept(leading_name(line)) and "extra" not in line])
        for one in environment.distributions
        if is_kept(one.name)
    ]
    sites = {environment.site, *(one.site for one in distributions)}
    return replace(
        environment,
        paths=[path for path in environment.paths if path in sites],
        distributions=distributions,
        installations=[
            replace(one, unmet=[unmet for unmet in one.unmet if is_kept(unmet.name)])
            for one in environment.installations
        ],
    )


def _share_builds(installations: list[Installation]) -> None:
    """A companion's CUDA shows only in its binaries, which were read as an extension's."""
    built_with = {one.package.name: one.cuda for one in installations}
    for installation in installations:
        for package in (installation.package, *installation.parts):
            package.cuda = built_with.get(package.name) or package.cuda
