"""Choose NVIDIA's wheels for the CUDA libraries that a package loads and does not require."""

from collections.abc import Collection, Sequence

from ongpu._catalog.releases import Releases
from ongpu._fit.judge import first_obstacle
from ongpu._fit.verdict import PackageCode
from ongpu._model.plan import Package
from ongpu._model.target import Target
from ongpu._model.versions import version_key
from ongpu._packages.nvidia import wheel_major
from ongpu._packages.spellings import name_in
from ongpu._packages.suppliers import numbered, supplier_of
from ongpu._resolve import fit


def wheel_for(library: str, cuda: str | None, present: Collection[str], targets: Sequence[Target]) -> str | None:
    """Give the requirement that supplies a library. None if no wheel has it for a CUDA that the targets run.

    Where several majors have a library of that name, one that is there comes first, and then the package's own `cuda`.
    """
    wheels = supplier_of(numbered(library, cuda)).wheels
    majors = [major for major in wheels if not _fails(PackageCode(cuda=str(major)), targets)]
    in_use = {wheel_major(name) for name in present}

    def preference(major: int) -> tuple[bool, ...]:
        return name_in(wheels[major]) in present, version_key(cuda or "")[:1] == (major,), major in in_use

    return wheels[max(reversed(majors), key=preference)] if majors else None


def preloads_for(library: str, cuda: str | None) -> list[str]:
    """Name what must be loaded. A name without a number comes with the one that it is made to stand for."""
    return list(dict.fromkeys([numbered(library, cuda), library]))


def newest_fitting(requirement: str, catalog: Releases, targets: Sequence[Target]) -> Package | None:
    """Find the newest release of one of NVIDIA's wheels that has code for the GPUs, if the catalog covers it."""
    from packaging.requirements import Requirement

    wanted = Requirement(requirement)
    for release in catalog.releases(wanted.name, targets[0].platform):
        if release.version not in wanted.specifier or release.evidence == "metadata":
            continue
        code = fit.release_code(release, release.cuda)
        if not (fit.code_misfit(code, targets) or fit.system_misfit(release, targets)):
            return Package(wanted.name, release.version)
    return None


def held_to_fit(requirement: str, catalog: Releases, targets: Sequence[Target]) -> list[str]:
    """Give the requirement, and a limit on it if the newest releases have dropped one of the GPUs."""
    newest = newest_fitting(requirement, catalog, targets)
    rows = catalog.releases(name_in(requirement), targets[0].platform)
    is_held = newest is not None and newest.version != rows[0].version
    return [requirement, f"{newest.name}<={newest.version}"] if newest and is_held else [requirement]


def _fails(code: PackageCode, targets: Sequence[Target]) -> bool:
    gap = first_obstacle(code, targets)
    return gap is not None and gap.fails
