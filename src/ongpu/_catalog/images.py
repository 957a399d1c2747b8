"""The table of container images: which of NVIDIA's exist, and which others hold no CUDA."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from ongpu._catalog.tables import load_table


class CudaImages(Struct, frozen=True):
    """The nvidia/cuda images of one release: base, runtime and devel, and the last two also with cuDNN."""

    version: str
    cudnn: str
    cudnn_tag: str
    ubuntu: tuple[str, ...]


class Ubuntu(Struct, frozen=True):
    version: str
    name: str
    python: str | None  # None where `pip` may be Python 2's.


class Tables(Struct, frozen=True):
    cuda: list[CudaImages]  # Oldest first.
    ubuntu: list[Ubuntu]
    geforce_exempt_before: str  # Earlier CUDA images let a GeForce start them on some older drivers.
    without_cuda: list[str]
    cpu_builds: list[str]  # Distributions for the CPU, whose GPU builds the catalog lacks.
    gpu_publishers: list[str]  # All their images are meant for a GPU.
    sources: dict[str, str]


@cache
def tables() -> Tables:
    return load_table("images", Tables)


def cuda_images(ubuntu: str, flavour: str, *, with_cudnn: bool) -> Iterator[str]:
    """The names of NVIDIA's images on this Ubuntu, oldest first. `base` has no cuDNN."""
    for row in tables().cuda:
        if ubuntu in row.ubuntu:
            kind = f"{row.cudnn_tag}-{flavour.replace('base', 'runtime')}" if with_cudnn else flavour
            yield f"nvidia/cuda:{row.version}-{kind}-ubuntu{ubuntu}"
