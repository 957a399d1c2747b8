"""Give a plain name the build of it that has CUDA: cudf its cudf-cu12, and paddlepaddle its paddlepaddle-gpu."""

import re
from collections.abc import Sequence

from ongpu._fit.judge import first_obstacle
from ongpu._fit.verdict import PackageCode
from ongpu._model.target import Target
from ongpu._packages.gpu_package import gpu_packages
from ongpu._packages.nvidia import WHEEL_MAJORS, wheel_major
from ongpu._packages.registry import framework_of
from ongpu._packages.wants import Wants, name_in

_SUFFIX = re.compile(r"-cu(?:da)?(1[0-9])[0-9x]?(?=-|$)")


def choose_builds(wants: Wants, targets: Sequence[Target], *, on_gpu: bool) -> None:
    for name in [name_in(line) for line in wants.others if "@" not in line]:
        known = gpu_packages().get(name)
        if known is None or not known.builds:
            continue
        if on_gpu or not known.cpu_builds:
            fitting = [build for build in known.builds if runs_by_name(build, targets)]
            build = (fitting or known.builds[::-1])[0]
            wants.excludes += known.cpu_builds
        else:
            build = known.cpu_builds[0]
        take_build(wants, name, build)


def take_build(wants: Wants, name: str, build: str) -> None:
    """Ask for another distribution in place of this one, with the same extras and versions."""
    for position, line in enumerate(wants.others):
        if name_in(line) == name:
            wants.others[position] = re.sub(r"^[\w.-]+", build, line)
    wants.typed[build] = wants.typed.pop(name, name)


def named_major(name: str) -> int | None:
    """Read the CUDA major in a name such as cuml-cu12. The frameworks and NVIDIA's libraries have their own rules."""
    suffix = _SUFFIX.search(name)
    return int(suffix[1]) if suffix and not framework_of(name) and wheel_major(name) is None else None


def runs_by_name(name: str, targets: Sequence[Target]) -> bool:
    major = named_major(name)
    return major is None or first_obstacle(PackageCode(cuda=str(major)), targets) is None


def siblings(name: str, targets: Sequence[Target]) -> list[str]:
    """Name its builds for the other CUDA majors that these targets run, the newest first. They may not exist."""
    names, suffix = [], _SUFFIX.search(name)
    if suffix and name[suffix.end(1) :][:1].isdigit():  # Which minor another major's build has cannot be guessed.
        return []
    for major in reversed(WHEEL_MAJORS):
        sibling = f"{name[: suffix.start(1)]}{major}{name[suffix.end(1) :]}" if suffix else f"{name}-cu{major}"
        if sibling != name and runs_by_name(sibling, targets):
            names.append(sibling)
    return names
