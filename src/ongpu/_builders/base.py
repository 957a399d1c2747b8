"""The terms in which a build system says what it needs, and how it is run."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from ongpu._builders.source import Source
from ongpu._model.build import BuildTool, Resources
from ongpu._model.step import Step

GB = 1 << 30


class BazelNeed(Struct, frozen=True):
    best: str
    oldest: str
    newest: str


class Needs(Struct, frozen=True, kw_only=True):
    job_memory: int  # What one compiler may take. An estimate: the build is watched as well.
    framework: str | None = None  # A requirement for the one that it is built against.
    packages: tuple[str, ...] = ()  # For the Python that builds.
    pythons: tuple[str, str] | None = None  # The oldest and the newest. Set for a framework, which inherits nothing.
    makes_wheel: bool = True
    extras: str = ""  # To install the wheel with, as in "[and-cuda]".
    oldest_capability: str | None = None
    cuda: str | None = None  # That of the framework.
    oldest_cuda: str | None = None
    fetches_cuda: bool = False
    libraries: tuple[str, ...] = ()  # Of CUDA, as in "cublas".
    cudnn: str | None = None
    clang: str | None = None  # Its major, when gcc does not serve.
    oldest_gcc: int = 0
    bazel: BazelNeed | None = None
    python_headers: str | None = None  # The version of a Python that lacks its own.
    uses_swig: bool = False  # And with it zlib's headers.


class Toolchain(Struct, kw_only=True):
    prefix: Path  # Holds what comes from conda-forge.
    tools: list[BuildTool] = []
    conda: list[str] = []
    conda_otherwise: dict[str, str] = {}  # Looser specs, for when the channel lacks a release.
    manual: list[Step] = []
    cuda: str = ""
    cuda_home: Path | None = None  # None when the build fetches its own.
    cudnn_home: Path | None = None
    cudnn: str = ""
    cc: str = ""
    cxx: str = ""
    bazel: str = "bazel"
    bazel_version: str = ""
    variables: dict[str, str] = {}
    include_folders: list[Path] = []
    library_folders: list[Path] = []


class Site(Struct, frozen=True, kw_only=True):
    """All that is settled by the time that the commands are written."""

    source: Source
    needs: Needs
    toolchain: Toolchain
    capabilities: tuple[str, ...]
    resources: Resources
    python: str  # As "3.12".
    venv: Path  # The environment that builds.
    inherited: tuple[Path, ...] = ()  # The site folders that it sees as well.
    folder: Path  # For what is compiled. It outlives an attempt, so that the next one resumes.
    key: str  # Stands for all but the source that decides what is compiled.

    @property
    def interpreter(self) -> str:
        return str(self.venv / "bin/python")

    @property
    def dist(self) -> Path:
        """Where the wheel is to be left."""
        return self.folder / "dist"

    @property
    def is_users_checkout(self) -> bool:
        """Whether the source is the user's own folder, and not one that was fetched into the cache."""
        return self.source.is_fetched and self.folder.parent not in self.source.folder.parents

    @property
    def numbers(self) -> list[str]:
        """The capabilities as in "61"."""
        return [capability.replace(".", "") for capability in self.capabilities]


class Builder(Struct, frozen=True, kw_only=True):
    name: str
    recognises: Callable[[Source], bool]
    needs: Callable[[Source], Needs]
    steps: Callable[[Site], Iterator[Step]]  # As many for any number of jobs, and each safe to run again.
    version: Callable[[Source], str | None] = lambda source: source.version
    products: Callable[[Site], Path] = lambda site: site.dist


def write_file(reason: str, path: Path, lines: Sequence[str]) -> Step:
    return Step(reason=reason, argv=["sh", "-c", r'printf "%s\n" "$@" > "$0"', str(path), *lines])
