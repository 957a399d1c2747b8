"""CUDA and cuDNN for the releases that NVIDIA's wheels do not serve: from conda-forge, or fetched by hand."""

from functools import cache

from msgspec import Struct

from ongpu._catalog.tables import load_table
from ongpu._model.plan import ManualPart, Package
from ongpu._model.versions import minor_version, version_key

ARCHIVES = {
    "cuda": "https://developer.nvidia.com/cuda-toolkit-archive",
    "cudnn": "https://developer.nvidia.com/rdp/cudnn-archive",
}


class Part(Struct, frozen=True, kw_only=True):
    """One release of the toolkit, or of cuDNN for one toolkit."""

    version: str
    cuda: str
    platforms: tuple[str, ...]
    file: str | None = None  # NVIDIA's own download, when conda-forge has none.
    oldest_capability: str | None = None  # Of cuDNN. A toolkit's is in the table of CUDA releases.
    size: int = 0
    source: str


class Parts(Struct, frozen=True):
    cuda: list[Part]
    cudnn: list[Part]


class Toolkit(Struct, frozen=True):
    cuda: Part
    cudnn: Part | None = None

    @property
    def version(self) -> str:
        return self.cuda.cuda

    @property
    def size(self) -> int:
        return self.cuda.size + (self.cudnn.size if self.cudnn else 0)

    @property
    def packages(self) -> list[Package]:
        return [Package(name, part.version) for name, part in self._named()]

    @property
    def conda(self) -> list[str]:
        return [f"{name}={minor_version(part.version)}" for name, part in self._named() if not part.file]

    @property
    def manual(self) -> list[ManualPart]:
        found = []
        if self.cuda.file:
            found.append(ManualPart(part="cuda", version=self.version, file=self.cuda.file, where=ARCHIVES["cuda"]))
        if self.cudnn and self.cudnn.file:
            version = minor_version(self.cudnn.version)
            found.append(ManualPart(part="cudnn", version=version, file=self.cudnn.file, where=ARCHIVES["cudnn"]))
        return found

    def _named(self) -> list[tuple[str, Part]]:
        return [("cudatoolkit", self.cuda), *([("cudnn", self.cudnn)] if self.cudnn else [])]


@cache
def parts() -> Parts:
    return load_table("toolkits", Parts)


@cache
def toolkit(cuda: str, cudnn: str | None, platform: str) -> Toolkit | None:
    """Find a toolkit, with this major version of cuDNN if one is needed. None when the platform has no such pair."""
    runtime = next((part for part in parts().cuda if part.cuda == cuda and platform in part.platforms), None)
    if runtime is None or cudnn is None:
        return Toolkit(runtime) if runtime else None
    for part in parts().cudnn:
        if part.cuda == cuda and platform in part.platforms and version_key(part.version)[0] == version_key(cudnn)[0]:
            return Toolkit(runtime, part)
    return None
