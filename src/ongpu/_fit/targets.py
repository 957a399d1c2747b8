"""Which GPUs run the SASS or PTX that was compiled for a target, by NVIDIA's rules of compatibility."""

from functools import cache, lru_cache

from ongpu._model.binary import CodeKind
from ongpu._model.coverage import Coverage, Runs
from ongpu._model.versions import Capability, CodeTarget, version_key

# Tegra GPUs run only SASS built for themselves, and no other GPU runs theirs.
_TEGRA = ((3, 2), (5, 3), (6, 2), (7, 2), (8, 7), (10, 1))
# From this CUDA on, Orin also runs the code that Arm servers have for 8.0 and 8.6.
_ORIN, _ORIN_JOINS_SERVERS = Capability(8, 7), (13, 2)
_THOR = {Capability(10, 1), Capability(11, 0)}  # One GPU, which CUDA 13 numbered anew.

parse_target = cache(CodeTarget.parse)


@lru_cache(maxsize=4096)  # A search asks about the same few libraries many times over.
def runs(coverage: Coverage, capability: str, cuda: str | None = None) -> Runs:
    """Say how a GPU runs this code, given any driver. In `cuda`, a bare major stands for its last release."""
    gpu = Capability.parse(capability)
    alike = [gpu]
    if gpu == _ORIN and cuda and (*version_key(cuda), 99)[:2] >= _ORIN_JOINS_SERVERS:
        alike.append(Capability(8, 6))
    for kin in alike:
        if any(serves("sass", target, kin) for target in coverage.sass):
            return "native"
    return "jit" if any(serves("ptx", target, gpu) for target in coverage.ptx) else "no"


@cache
def oldest_target(coverage: Coverage) -> Capability:
    return min(parse_target(target).capability for target in coverage.sass + coverage.ptx)


def generations(coverage: Coverage) -> set[int]:
    """List the major capabilities that it was compiled for."""
    return {parse_target(target).capability.major for target in coverage.sass + coverage.ptx}


def serves(kind: CodeKind, target: str, gpu: Capability) -> bool:
    built_for, suffix = parse_target(target)
    if built_for == gpu or (kind == "sass" and {built_for, gpu} == _THOR):
        return True
    if suffix == "a" or built_for > gpu:
        return False
    if kind == "ptx" and not suffix:
        return True
    return built_for.major == gpu.major and gpu not in _TEGRA and built_for not in _TEGRA
