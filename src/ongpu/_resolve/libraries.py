"""Choose the NVIDIA wheels under a set of builds: versions that all of them accept, with code for every GPU."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ongpu._model.catalog import Release
from ongpu._model.versions import version_key
from ongpu._packages.builds import Build
from ongpu._packages.nvidia import CHOSEN_PARTS, wheel_major, wheel_name
from ongpu._resolve import fit
from ongpu._resolve.problem import Misfit, NvidiaWheel, Problem

Demand = tuple[str, SpecifierSet]  # Who asks, and for which versions.

_parse = cache(Requirement)
_version = cache(Version)
_USER = "the request"


def choose_libraries(builds: Sequence[Build], major: int, problem: Problem) -> tuple[NvidiaWheel, ...] | Misfit:
    demands = _demands(builds, major, problem)
    for name, wanted in demands.items():
        if clash := _clash(name, wanted):
            return clash
    assumed = {_parse(line).name for build in builds if build.source for line in build.needs}
    under = max((build.cuda or "" for build in builds), key=version_key)
    libraries = []
    for name in (wheel_name(part, major) for part in CHOSEN_PARTS):
        if name not in demands:
            continue
        # A wheel that could not be read may pin any of them.
        is_assumed = name in assumed or (bool(assumed) and "cudnn" not in name)
        chosen = _choose(name, demands[name], is_assumed, under, problem)
        if isinstance(chosen, Misfit):
            return chosen
        if chosen:
            libraries.append(chosen)
    return tuple(libraries)


def belongs_to(line: str, major: int | None) -> bool:
    """Whether a requirement on NVIDIA's wheels suits this CUDA. A frozen list from another machine may not."""
    requirement = _parse(line)
    if requirement.name == "cuda-toolkit":
        return not requirement.specifier or any(pin.version.startswith(f"{major}.") for pin in requirement.specifier)
    return wheel_major(requirement.name) == major


def _demands(builds: Sequence[Build], major: int, problem: Problem) -> dict[str, list[Demand]]:
    askers = [(build.title, (*build.needs, *build.adds)) for build in builds]
    askers.append((_USER, tuple(line for line in problem.libraries if belongs_to(line, major))))
    demands: dict[str, list[Demand]] = {}
    for asker, lines in askers:
        for requirement in _expanded(lines, problem):
            demands.setdefault(requirement.name, []).append((asker, requirement.specifier))
    if wheel_name("cudnn", major) in demands:  # It brings cuBLAS with it.
        demands.setdefault(wheel_name("cublas", major), [])
    for limit in map(_parse, problem.limits):
        demands.get(limit.name, []).append((_USER, limit.specifier))
    return demands


def _expanded(lines: Iterable[str], problem: Problem) -> Iterator[Requirement]:
    """Parse the requirements, with cuda-toolkit as the pins on the others that are all it holds."""
    for requirement in map(_parse, lines):
        if requirement.name != "cuda-toolkit":
            yield requirement
            continue
        toolkits = problem.catalog.releases("cuda-toolkit", problem.platform)
        versions = _matching(tuple(toolkit.version for toolkit in toolkits), requirement.specifier)
        matching = [toolkit for toolkit in toolkits if toolkit.version in versions]
        if len(matching) == 1:
            yield from map(_parse, matching[0].required(sorted(requirement.extras)))


def _clash(name: str, wanted: Sequence[Demand]) -> Misfit | None:
    """Find an exact pin that another's range leaves out."""
    for asker, specifiers in wanted if len(wanted) > 1 else ():
        for pin in (bound.version.removesuffix(".*") for bound in specifiers if bound.operator == "=="):
            for rival, accepted in wanted:
                if pin.count(".") >= 2 and not accepted.contains(pin, prereleases=True):
                    reason = f"cannot share {name}: {asker} needs {pin}, and {rival} needs {accepted}"
                    return Misfit("dependency-mismatch", reason)
    return None


def _choose(
    name: str, wanted: Sequence[Demand], is_assumed: bool, under: str, problem: Problem
) -> NvidiaWheel | Misfit | None:
    known = problem.catalog.releases(name, problem.platform)
    versions = tuple(release.version for release in known)
    accepted = set(versions).intersection(*(_matching(versions, specifiers) for _, specifiers in wanted))
    allowed = [release for release in known if release.version in accepted]
    if not allowed:
        return _beyond_catalog(name, wanted, known, problem)
    is_pinned = len(allowed) == 1
    offered = [release for release in allowed if is_pinned or _can_be_had(name, release, problem)] or allowed
    # What is installed comes first, and a release whose code was read before one whose code was not.
    offered.sort(key=lambda row: (row.version != problem.installed.get(name), row.evidence == "metadata"))
    skipped: list[tuple[str, Misfit]] = []
    for release in offered:
        misfit = _misfit(release, known, under, problem)
        if misfit is None:
            return NvidiaWheel(name, release, is_assumed, tuple(skipped))
        skipped.append((release.version, misfit))
    version, misfit = skipped[-1]
    return Misfit(misfit.cause, f"needs {name} {version}{'' if is_pinned else ' or later'}, which {misfit.reason}")


@cache  # A search asks about the same few pins many times over.
def _matching(versions: tuple[str, ...], specifiers: SpecifierSet) -> frozenset[str]:
    return frozenset(version for version in versions if _version(version) in specifiers)


def _can_be_had(name: str, release: Release, problem: Problem) -> bool:
    if release.version == problem.installed.get(name):
        return True
    return problem.catalog.is_available(name, release.version) and release.uploaded <= (problem.as_of or "9")


def _misfit(release: Release, known: Sequence[Release], under: str, problem: Problem) -> Misfit | None:
    targets = problem.targets
    if release.evidence == "metadata":
        return fit.system_misfit(release, targets) or fit.unread_misfit(_newest_read(known), targets)
    return fit.system_misfit(release, targets) or fit.code_misfit(fit.release_code(release, under), targets)


def _beyond_catalog(name: str, wanted: Sequence[Demand], known: Sequence[Release], problem: Problem) -> Misfit | None:
    """Say why no known release will do: the askers disagree, or one wants a release newer than the catalog."""
    if not known:
        return None
    if all(any(release.version in specifiers for release in known) for _, specifiers in wanted):
        asked = ", and ".join(f"{asker} needs {specifiers}" for asker, specifiers in wanted if specifiers)
        return Misfit("dependency-mismatch", f"cannot share {name}: {asked}")
    misfit = fit.unread_misfit(_newest_read(known), problem.targets)
    return Misfit(misfit.cause, f"needs a {name} that {misfit.reason}") if misfit else None


def _newest_read(known: Iterable[Release]) -> Release | None:
    return next((release for release in known if release.evidence != "metadata"), None)
