"""Judge whether a package's GPU code runs on a target. Every verb asks here, and only words the answer."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from ongpu._catalog import cuda
from ongpu._fit.libraries import variant_families
from ongpu._fit.runtime import compiler_of
from ongpu._fit.targets import oldest_target, parse_target, runs
from ongpu._fit.verdict import Fit, Gap, GapKind, LibraryCode, PackageCode
from ongpu._model.target import Target, TargetGpu
from ongpu._model.versions import Capability, version_key
from ongpu._probe.cuda_libraries import is_cuda_library

_NO_GAP = 99  # Ranks after every gap.


@lru_cache(maxsize=4096)  # A search asks about the same few builds many times over.
def judge(package: PackageCode, target: Target) -> Fit:
    gaps: list[Gap] = []
    partial: list[Gap] = []
    side: list[Gap] = []
    has_code = False
    for gpu in target.gpus:
        found = {library: _library_gap(library, package, target, gpu) for library in package.libraries}
        deciding, failing = _deciding(found)
        gaps += _joined(found[library] for library in deciding)
        partial += _joined(found[library] for library in failing)
        others = [found[library] for library in package.libraries if _is_side(library, package.libraries)]
        side += _joined(gap for gap in others if gap and gap.fails)
        has_code = any(library.coverage.has_code for library in deciding)
        if Capability.parse(gpu.capability) < Capability.parse(package.oldest_capability or gpu.capability):
            gaps.append(Gap(kind="refused", target=target, gpu=gpu, oldest_capability=package.oldest_capability))
        if package.compiles_with:
            gaps += _release_gaps(package.compiles_with, target, gpu, compiles=True)
        if not has_code and (version := _runtime(package, deciding)):
            gaps += _release_gaps(version, target, gpu, compiles=False)
    if package.cuda and cuda.driver_runs(package.cuda, target) is False:
        gaps.append(Gap(kind="runtime-too-new", target=target, cuda=package.cuda))
    return Fit(_gravest_first(gaps), _gravest_first(partial), _gravest_first(side), has_code)


def first_obstacle(package: PackageCode, targets: Iterable[Target]) -> Gap | None:
    """Find the gravest reason why the package gets no tick on one of these targets."""
    obstacles = [gap for target in targets if (gap := judge(package, target).obstacle)]
    return min(obstacles, key=lambda gap: gap.rank, default=None)


def _library_gap(library: LibraryCode, package: PackageCode, target: Target, gpu: TargetGpu) -> Gap | None:
    def gap(kind: GapKind, version: str | None = None) -> Gap:
        return Gap(kind=kind, target=target, gpu=gpu, libraries=(library,), cuda=version)

    code, version = library.coverage, package.cuda or library.cuda
    how = runs(code, gpu.capability, version) if code.has_code else None
    if how == "no":
        return gap("below-code" if Capability.parse(gpu.capability) < oldest_target(code) else "no-code")
    if library.cuda and cuda.driver_runs(library.cuda, target) is False:
        return gap("runtime-too-new", library.cuda)
    if how == "native" and runs(code, gpu.capability) == "no" and "." not in (version or ""):
        return gap("minor-unknown", version)
    if how != "jit":
        return None
    limit = cuda.ptx_limit(target)
    if limit and version_key(code.ptx_version or "") > version_key(limit):
        return gap("ptx-too-new")
    built_with = _built_with(library, package)
    if built_with is None or not _predates(built_with, gpu):
        return gap("jit")
    # NVIDIA's libraries choose kernels by the GPUs that they know. Plain PTX is promised to run on later ones.
    is_tied = package.pins_cuda or is_cuda_library(library.path)
    stands_on_those = library.role == "essential" and _predates(_major(built_with), gpu)
    return gap("jit-predates" if is_tied or stands_on_those else "jit-untested", built_with)


def _built_with(library: LibraryCode, package: PackageCode) -> str | None:
    """Find the CUDA behind a library's PTX. Unless the package states that in full, the PTX's version tells."""
    if package.cuda and "." in package.cuda and not is_cuda_library(library.path):
        return package.cuda
    return compiler_of(library.coverage.ptx_version) or library.cuda or package.cuda


def _deciding(found: dict[LibraryCode, Gap | None]) -> tuple[list[LibraryCode], list[LibraryCode]]:
    """Split off the libraries that decide, and the package's own that fail although others of its own serve."""

    def rank(library: LibraryCode) -> int:
        gap = found[library]
        return gap.rank if gap else _NO_GAP

    def fails(library: LibraryCode) -> bool:
        gap = found[library]
        return gap is not None and gap.fails

    essential = [library for library in found if library.role == "essential"]
    own = [library for library in found if library.role == "own" and not _is_side(library, list(found))]
    main = [library for library in found if library.role == "main"]
    essential += [max(family, key=rank) for family in variant_families(main)]
    best = [max(family, key=rank) for family in variant_families(own)]
    serving = [library for library in best if not fails(library)]
    # A library that merely calls CUDA cannot stand in for the kernels of another.
    needs_code = any(library.coverage.has_code for library in own)
    if main or any(library.coverage.has_code or not needs_code for library in serving):
        missed = [library for library in best if _is_missed(library, found[library], has_main=bool(main))]
        return [*essential, *serving], missed
    return [*essential, *own], []


def _is_missed(library: LibraryCode, gap: Gap | None, *, has_main: bool) -> bool:
    """Whether the rest of a package would have used this library here. A fast path for other GPUs is no loss."""
    if gap is None or not gap.fails:
        return False
    if gap.kind == "no-code" and has_main:  # Its makers built for this GPU, and chose to leave this one out.
        return False
    targets = library.coverage.sass + library.coverage.ptx
    is_fast_path = all(parse_target(target).suffix for target in targets)
    return not (is_fast_path and gap.kind in ("below-code", "no-code"))


def _is_side(library: LibraryCode, libraries: Sequence[LibraryCode]) -> bool:
    """Beside a core that is known to be essential, a package's other libraries serve only a few operations."""
    if library.role != "own":
        return library.role == "side"
    cores = (core for core in libraries if core.role == "essential" and not is_cuda_library(core.path))
    return any(core.coverage.has_code for core in cores)


def _runtime(package: PackageCode, libraries: Sequence[LibraryCode]) -> str | None:
    versions = [package.cuda] if package.cuda else [library.cuda for library in libraries if library.cuda]
    newest = max(versions, key=version_key, default=None)
    return _major(newest) if newest and not package.pins_cuda else newest


def _release_gaps(version: str, target: Target, gpu: TargetGpu, *, compiles: bool) -> Iterator[Gap]:
    """Judge by a CUDA release alone. Its libraries serve a whole generation, and its compiler only GPUs it knows."""
    if Capability.parse(gpu.capability) < Capability.parse(cuda.release(version).oldest_capability):
        yield Gap(kind="below-cuda", target=target, gpu=gpu, cuda=version)
    elif _predates(version, gpu) or (compiles and not cuda.knows(_last(version), gpu.capability)):
        yield Gap(kind="cuda-predates", target=target, gpu=gpu, cuda=version)


def _predates(version: str, gpu: TargetGpu) -> bool:
    major, minor = Capability.parse(gpu.capability)
    return all(cuda.predates(version, f"{major}.{earlier}") for earlier in range(minor + 1))


def _major(version: str) -> str:
    """Before CUDA 11, each minor release has libraries of other names, so no later one can stand in."""
    major = version_key(version)[0]
    return str(major) if major >= 11 else version


def _last(version: str) -> str:
    return version if "." in version else f"{version}.99"


def _joined(gaps: Iterable[Gap | None]) -> list[Gap]:
    """Make one gap of each kind. The library that starts latest explains the most, and comes first."""
    by_kind: dict[GapKind, Gap] = {}
    for gap in filter(None, gaps):
        first = by_kind.setdefault(gap.kind, gap)
        if first is not gap:
            by_kind[gap.kind] = replace(first, libraries=(*first.libraries, *gap.libraries))
    if below := by_kind.get("below-code"):
        latest_first = sorted(below.libraries, key=lambda library: oldest_target(library.coverage), reverse=True)
        by_kind[below.kind] = replace(below, libraries=tuple(latest_first))
    return list(by_kind.values())


def _gravest_first(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """Keep one gap of each kind for each GPU. The driver's lack is the same for them all."""
    distinct: dict[tuple[GapKind, TargetGpu | None], Gap] = {}
    for gap in sorted(gaps, key=lambda gap: gap.rank):
        gpu = None if gap.kind == "runtime-too-new" else gap.gpu
        distinct.setdefault((gap.kind, gpu), replace(gap, gpu=gpu))
    return tuple(distinct.values())
