"""Work out which targets really cover a library.

One match is not coverage: torch has one fat binary of 475 for sm_89. Nor is a fixed share of all: cuBLASLt supports
sm_50 with 90 of about 4,000, because most of the rest are tuned for a single newer GPU. So the judgement rests on
the fat binaries that were built for several generations, and among them on those that the oldest supported GPU gets.
A target covers the library when most of these have it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from ongpu._fit.targets import parse_target, runs, serves
from ongpu._model.binary import Code, CodeGroup, CodeKind
from ongpu._model.coverage import Coverage
from ongpu._model.versions import Capability, version_key

# Short of a majority, a set of fat binaries is no stray when it has this many and is one in so many of its peers.
_MANY = 20
_ONE_IN_PORTABLE, _ONE_IN_ALL = 8, 50
_ONE_IN_TUNED = 4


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


def _stands_in(kind: CodeKind, other: str, target: str) -> bool:
    """Whether `other` runs on every GPU that `target` runs on."""
    (capability, suffix), other_suffix = parse_target(target), parse_target(other).suffix
    narrowness = {"a": 2, "f": int(kind == "ptx"), "": 0}
    return narrowness[other_suffix] <= narrowness[suffix] and serves(kind, other, capability)


def _is_portable(group: CodeGroup) -> bool:
    """Built for several generations, not only for the special features of each."""
    targets = [parse_target(target) for target in group.sass + group.ptx]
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
    gpus = sorted({parse_target(target).capability for group in main for target in group.sass + group.ptx})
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
            is_common = _is_substantial(overall[target], _size(portable), _ONE_IN_PORTABLE)
            return is_common and not parse_target(target).suffix
        return True

    return tuple(sorted(filter(covers, own), key=parse_target))


def _frequent(kind: CodeKind, groups: Sequence[CodeGroup]) -> tuple[str, ...]:
    """For a library that keeps each generation's kernels apart, so that only their numbers can be compared."""
    most = max((_fatbins_per_target("sass", groups) | _fatbins_per_target("ptx", groups)).values(), default=0)
    counts = _fatbins_per_target(kind, groups)
    frequent = [target for target in counts if _is_substantial(counts[target], most, _ONE_IN_ALL)]
    return tuple(sorted(frequent, key=parse_target))
