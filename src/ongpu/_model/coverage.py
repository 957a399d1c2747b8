"""Which targets really cover a library, and whether those run on a GPU.

One match is not coverage: torch has one fat binary of 475 for sm_89. Nor is a fixed share of all: cuBLASLt supports
sm_50 with 90 of about 4,000, because most of the rest are tuned for a single newer GPU. So the judgement rests on
the fat binaries that were built for several generations, and among them on those that the oldest supported GPU gets.
A target covers the library when most of these have it. docs/gpu-code.md has the whole rule.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Literal

from msgspec import Struct

from ongpu._model.binary import Code, CodeGroup, CodeKind
from ongpu._model.versions import Capability, CodeTarget, version_key

Runs = Literal["native", "jit", "no"]

# Tegra GPUs run only SASS built for themselves, and no other GPU runs theirs.
_TEGRA = ((3, 2), (5, 3), (6, 2), (7, 2), (8, 7), (10, 1))
# From this CUDA on, Orin also runs the code that Arm servers have for 8.0 and 8.6.
_ORIN, _ORIN_JOINS_SERVERS = Capability(8, 7), (13, 2)
_THOR = {Capability(10, 1), Capability(11, 0)}  # One GPU, which CUDA 13 numbered anew.
# Short of a majority, a set of fat binaries is no stray when it has this many and is one in so many of its peers.
_MANY = 20
_ONE_IN_PORTABLE, _ONE_IN_ALL = 8, 50
_ONE_IN_TUNED = 4


class Coverage(Struct, frozen=True):
    sass: tuple[str, ...] = ()
    ptx: tuple[str, ...] = ()
    ptx_version: str | None = None

    @property
    def has_code(self) -> bool:
        return bool(self.sass or self.ptx)


@lru_cache(maxsize=4096)  # A search asks about the same few libraries many times over.
def runs(coverage: Coverage, capability: str, ptx_limit: str | None = None, *, cuda: str | None = None) -> Runs:
    """A library with no GPU code gives "no".

    `ptx_limit` is the newest PTX that the driver compiles. `cuda` is the stack's: a bare major stands for its last.
    """
    gpu = Capability.parse(capability)
    is_as_server = gpu == _ORIN and cuda and (*version_key(cuda), 99)[:2] >= _ORIN_JOINS_SERVERS
    alike = (gpu, Capability(8, 6)) if is_as_server else (gpu,)
    if any(_serves("sass", target, one) for target in coverage.sass for one in alike):
        return "native"
    if ptx_limit and coverage.ptx_version and version_key(coverage.ptx_version) > version_key(ptx_limit):
        return "no"
    return "jit" if any(_serves("ptx", target, gpu) for target in coverage.ptx) else "no"


def worst(verdicts: Iterable[Runs]) -> Runs | None:
    """None when there is nothing to judge."""
    return max(verdicts, key=("native", "jit", "no").index, default=None)


@cache
def oldest_target(coverage: Coverage) -> Capability:
    return min(CodeTarget.parse(target).capability for target in coverage.sass + coverage.ptx)


def is_too_old(coverage: Coverage, capability: str) -> bool:
    """Whether the GPU lies below all that is covered."""
    gpu = Capability.parse(capability)
    return all(gpu < _parse(target).capability for target in coverage.sass + coverage.ptx)


def describe(coverage: Coverage) -> str:
    if not coverage.has_code:
        return "no GPU code"
    sass = " ".join(f"sm_{target}" for target in coverage.sass) or "no SASS"
    ptx = " ".join(f"compute_{target}" for target in coverage.ptx)
    return f"{sass}, PTX {ptx}" if ptx else f"{sass}, no PTX"


def coverage_of(code: Code) -> Coverage:
    groups = [group for group in code.groups if group.has_kernels]
    portable = [group for group in groups if _is_portable(group)]
    if _is_substantial(_size(portable), _size(groups), _ONE_IN_ALL):
        basis = _common_to_all(portable, _size(groups))
        coverage = _coverage(_held_by_most("sass", basis, portable), _held_by_most("ptx", basis, portable), basis)
        if coverage.has_code:
            return coverage
    return _coverage(_frequent("sass", groups), _frequent("ptx", groups), groups)


def _coverage(sass: tuple[str, ...], ptx: tuple[str, ...], groups: Iterable[CodeGroup]) -> Coverage:
    versions = [group.ptx_version for group in groups if group.ptx_version and set(group.ptx) & set(ptx)]
    return Coverage(sass, ptx, max(versions, key=version_key, default=None))


_parse = cache(CodeTarget.parse)


def _serves(kind: CodeKind, target: str, gpu: Capability) -> bool:
    built_for, suffix = _parse(target)
    if built_for == gpu or (kind == "sass" and {built_for, gpu} == _THOR):
        return True
    if suffix == "a" or built_for > gpu:
        return False
    if kind == "ptx" and not suffix:
        return True
    return built_for.major == gpu.major and gpu not in _TEGRA and built_for not in _TEGRA


def _stands_in(kind: CodeKind, other: str, target: str) -> bool:
    """Whether `other` runs on every GPU that `target` runs on."""
    (capability, suffix), other_suffix = _parse(target), _parse(other).suffix
    narrowness = {"a": 2, "f": int(kind == "ptx"), "": 0}
    return narrowness[other_suffix] <= narrowness[suffix] and _serves(kind, other, capability)


def _is_portable(group: CodeGroup) -> bool:
    """Built for several generations, not only for the special features of each."""
    targets = [_parse(target) for target in group.sass + group.ptx]
    return len({target.capability.major for target in targets if not target.suffix}) > 1


def _size(groups: Iterable[CodeGroup], test: Callable[[CodeGroup], bool] = lambda _: True) -> int:
    return sum(group.count for group in groups if test(group))


def _is_substantial(part: int, whole: int, one_in: int) -> bool:
    return part * 2 > whole or (part >= _MANY and part * one_in >= whole)


def _fatbins_per_target(kind: CodeKind, groups: Iterable[CodeGroup]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for group in groups:
        counts.update(dict.fromkeys(group.targets(kind), group.count))
    return counts


def _common_to_all(portable: Sequence[CodeGroup], everything: int) -> list[CodeGroup]:
    """The fat binaries that run on the oldest supported GPU. A side section cannot make that GPU older."""
    sections = sorted({group.section for group in portable})
    largest = max(sections, key=lambda name: _size(group for group in portable if group.section == name))
    main = [group for group in portable if group.section == largest]
    # Where many kernels are tuned for one generation, the general ones are a fallback, however small their share.
    is_tuned = (everything - _size(portable)) * _ONE_IN_TUNED >= everything
    gpus = sorted({_parse(target).capability for group in main for target in group.sass + group.ptx})
    reach = {gpu: _size(_running_on(gpu, main)) for gpu in gpus}
    for gpu in gpus:
        # A build for 3.7 that links NVIDIA's code for 3.5 into itself does not support 3.5.
        withheld = max(reach[other] for other in gpus if other.major == gpu.major) - reach[gpu]
        if gpu.major == gpus[0].major and withheld >= _MANY and withheld * 2 >= reach[gpu]:
            continue
        if _is_substantial(reach[gpu], _size(main), _ONE_IN_ALL if is_tuned else _ONE_IN_PORTABLE):
            return _running_on(gpu, portable)
    return list(portable)


def _running_on(gpu: Capability, groups: Iterable[CodeGroup]) -> list[CodeGroup]:
    return [group for group in groups if runs(Coverage(group.sass, group.ptx), str(gpu)) != "no"]


def _held_by_most(kind: CodeKind, basis: Sequence[CodeGroup], portable: Sequence[CodeGroup]) -> tuple[str, ...]:
    """A target that merely tunes some kernels is listed when it is plain and common, and never widens the coverage."""
    own, overall, size = _fatbins_per_target(kind, basis), _fatbins_per_target(kind, portable), _size(basis)

    def covers(target: str) -> bool:
        if own[target] * 2 > size:
            return True
        served = _size(basis, lambda group: any(_stands_in(kind, other, target) for other in group.targets(kind)))
        if served * 2 <= size:
            return False
        if any(own[other] * 2 > size and _stands_in(kind, other, target) for other in own):
            return not _parse(target).suffix and _is_substantial(overall[target], _size(portable), _ONE_IN_PORTABLE)
        return True

    return tuple(sorted(filter(covers, own), key=_parse))


def _frequent(kind: CodeKind, groups: Sequence[CodeGroup]) -> tuple[str, ...]:
    """For a library that keeps each generation's kernels apart, so that only their numbers can be compared."""
    most = max((_fatbins_per_target("sass", groups) | _fatbins_per_target("ptx", groups)).values(), default=0)
    counts = _fatbins_per_target(kind, groups)
    return tuple(sorted((one for one in counts if _is_substantial(counts[one], most, _ONE_IN_ALL)), key=_parse))
