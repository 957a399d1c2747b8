"""What the judge is given, and what it answers."""

from typing import Literal, get_args

from msgspec import Struct

from ongpu._model.coverage import Coverage, Runs
from ongpu._model.finding import Severity
from ongpu._model.target import Target, TargetGpu

# essential: a framework's core, cuBLAS or cuDNN. main: one of a package's own that it cannot work without.
# own: any other that the package brings. side: the rest.
Role = Literal["essential", "main", "own", "side"]


class LibraryCode(Struct, frozen=True):
    """One binary that a package loads."""

    path: str
    coverage: Coverage
    role: Role = "essential"
    cuda: str | None = None  # The runtime that it needs, where that may differ from the package's.


class PackageCode(Struct, frozen=True, kw_only=True):
    """A package's GPU code and its CUDA. A bare major, such as "12", stands for any of its releases."""

    libraries: tuple[LibraryCode, ...] = ()
    cuda: str | None = None  # What it was built with.
    pins_cuda: bool = False  # It runs on that very release, and never on a later one of the same major.
    oldest_capability: str | None = None  # It refuses older GPUs, whatever code it holds.
    compiles_with: str | None = None  # The CUDA with which it compiles kernels as it runs.


# The gravest first. A new driver mends no lack of code, so those come before the driver's.
GapKind = Literal[
    "below-code",  # The GPU is older than all of its code.
    "refused",  # The package turns down a GPU so old.
    "no-code",  # The GPU is newer, or falls between its targets.
    "below-cuda",  # Its CUDA has dropped the GPU.
    "runtime-too-new",  # The driver does not run its CUDA.
    "ptx-too-new",  # Only PTX serves the GPU, and the driver cannot compile that PTX.
    "cuda-predates",  # No code was read, or it compiles its own, and its CUDA does not know the GPU.
    "jit-predates",  # Only PTX serves the GPU, under a CUDA that does not know it.
    "jit-untested",  # Only PTX serves the GPU. It was built before that GPU, and may run on a CUDA that knows it.
    "minor-unknown",  # It runs only if it was built with a late release of its CUDA major.
    "jit",
]
_ORDER: tuple[GapKind, ...] = get_args(GapKind)
_FAILING, _DOUBTFUL = _ORDER[:6], _ORDER[6:8]
_CAUSES: dict[GapKind, str] = {
    "below-code": "gpu-too-old",
    "refused": "gpu-too-old",
    "no-code": "gpu-too-new",
    "below-cuda": "gpu-too-old",
    "runtime-too-new": "driver-too-old",
    "ptx-too-new": "driver-too-old",
    "cuda-predates": "gpu-too-new",
    "jit-predates": "gpu-too-new",
    "jit-untested": "jit-only",
    "minor-unknown": "could-not-check",
    "jit": "jit-only",
}


class Gap(Struct, frozen=True, kw_only=True):
    """One way in which code falls short of running natively on a target."""

    kind: GapKind
    target: Target
    gpu: TargetGpu | None = None  # None when it holds for every GPU.
    libraries: tuple[LibraryCode, ...] = ()
    cuda: str | None = None  # The release that is at fault.
    oldest_capability: str | None = None  # That a package accepts, where it refuses this GPU.

    @property
    def cause(self) -> str:
        return _CAUSES[self.kind]

    @property
    def rank(self) -> int:
        return _ORDER.index(self.kind)

    @property
    def fails(self) -> bool:
        return self.kind in _FAILING

    @property
    def is_doubtful(self) -> bool:
        """Whether it may run, and yet earns no tick until it has been proven."""
        return self.kind in _DOUBTFUL

    @property
    def severity(self) -> Severity:
        if self.fails or self.is_doubtful:
            return "error"
        return "note" if self.kind == "jit" else "warning"


class Fit(Struct, frozen=True):
    """The verdict on one package for one target. Each list has the gravest gap first."""

    gaps: tuple[Gap, ...] = ()  # These decide.
    partial: tuple[Gap, ...] = ()  # Some of its own libraries fail, while others serve the GPU.
    side: tuple[Gap, ...] = ()  # Libraries fail that only a few operations use.
    has_code: bool = False

    @property
    def obstacle(self) -> Gap | None:
        """Why the package gets no tick, if it gets none."""
        return next((gap for gap in self.gaps if gap.severity == "error"), None)

    @property
    def runs(self) -> Runs | None:
        """None when there was no code to judge, and nothing else stands against it."""
        if any(gap.fails for gap in self.gaps):
            return "no"
        if any(gap.kind.startswith("jit") for gap in self.gaps):
            return "jit"
        return "native" if self.has_code else None
