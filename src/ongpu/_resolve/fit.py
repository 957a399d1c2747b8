"""Ask the judge about the catalog's releases, and word why one was not taken."""

import re
from collections.abc import Sequence

from ongpu._catalog.toolkits import Toolkit
from ongpu._fit.judge import first_obstacle
from ongpu._fit.libraries import role_of
from ongpu._fit.verdict import LibraryCode, PackageCode
from ongpu._fit.wording import evidence, reason
from ongpu._model.catalog import Release
from ongpu._model.target import Target, TargetGpu
from ongpu._model.versions import Capability, version_key
from ongpu._packages.builds import Build
from ongpu._packages.gpu_package import oldest_capability
from ongpu._packages.registry import framework_of, is_essential
from ongpu._packages.spellings import name_in
from ongpu._probe.cuda_libraries import plain_name
from ongpu._resolve.problem import Misfit

Card = tuple[Target, TargetGpu]


def cards(targets: Sequence[Target]) -> list[Card]:
    return [(target, gpu) for target in targets for gpu in target.gpus]


def card_name(card: Card, targets: Sequence[Target]) -> str:
    target, gpu = card
    return f"the {gpu.name}{_on_machine(target, targets) if target.name != gpu.name else ''}"


def _on_machine(target: Target, targets: Sequence[Target]) -> str:
    return f" on {target.name}" if len(targets) > 1 else ""


def release_code(release: Release, cuda: str | None, *, pins_cuda: bool = False) -> PackageCode:
    """Describe a catalog row to the judge. `cuda` is that of the framework that loads it."""
    libraries = []
    for name, coverage in release.code.items():
        libraries.append(LibraryCode(name, coverage, role_of(name, is_essential=is_essential(plain_name(name)))))
    return PackageCode(libraries=tuple(libraries), cuda=cuda, pins_cuda=pins_cuda)


def build_code(build: Build) -> PackageCode:
    framework = framework_of(build.packages[0].name)
    return release_code(build.release, build.cuda, pins_cuda=bool(framework and framework.pins_cuda))


def code_misfit(code: PackageCode, targets: Sequence[Target]) -> Misfit | None:
    gap = first_obstacle(code, targets)
    if gap is None:
        return None
    return Misfit(gap.cause, reason(gap, among_machines=len(targets) > 1), tuple(evidence(gap)))


def source_misfit(line: str, targets: Sequence[Target]) -> Misfit | None:
    """Judge a requirement that is still to be compiled, by the oldest GPU that its source accepts."""
    pin = re.search(r"== *([0-9][0-9.]*)", line.partition(";")[0])
    return code_misfit(PackageCode(oldest_capability=oldest_capability(name_in(line), pin and pin[1])), targets)


def system_misfit(release: Release, targets: Sequence[Target]) -> Misfit | None:
    if release.glibc is None:
        return None
    for target in targets:
        where = _on_machine(target, targets)
        if not target.has_glibc:
            return Misfit("system-library-too-old", f"needs glibc, and the system{where} has another C library")
        if target.glibc and version_key(target.glibc) < version_key(release.glibc):
            lack = f"needs glibc {release.glibc}; the system{where} has {target.glibc}"
            return Misfit("system-library-too-old", lack)
    return None


def toolkit_misfit(toolkit: Toolkit, targets: Sequence[Target], *, uses_cudnn: bool) -> Misfit | None:
    """Judge a toolkit, whose libraries have code for the generations that it knows, and cuDNN's for fewer."""
    if misfit := code_misfit(PackageCode(cuda=toolkit.version, pins_cuda=True), targets):
        return misfit
    lack = cudnn_lack(toolkit, targets) if uses_cudnn else None
    return Misfit("gpu-too-old", f"uses cuDNN, which {lack}") if lack else None


def cudnn_lack(toolkit: Toolkit, targets: Sequence[Target]) -> str | None:
    oldest = toolkit.cudnn.oldest_capability if toolkit.cudnn else None
    for target, gpu in cards(targets):
        if oldest and Capability.parse(gpu.capability) < Capability.parse(oldest):
            return f"needs capability {oldest}; {card_name((target, gpu), targets)} is {gpu.capability}"
    return None


def unread_misfit(before: Release | None, targets: Sequence[Target]) -> Misfit | None:
    """Judge a release that was not read by the one before it: a GPU that was dropped does not come back."""
    misfit = code_misfit(release_code(before, before.cuda), targets) if before else None
    if before and misfit and misfit.cause == "gpu-too-old":
        return Misfit(misfit.cause, f"has not been read, and {before.version} before it {misfit.reason}")
    return None
