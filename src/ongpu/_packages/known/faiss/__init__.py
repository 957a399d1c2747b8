"""Faiss. The index has nothing that installs under the plain name."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="faiss",
    module="faiss",
    builds=("faiss-gpu", "faiss-gpu-cu12", "faiss-gpu-cu11"),
    cpu_builds=("faiss-cpu",),
    catalogued={"faiss-gpu": "1.7.2", "faiss-gpu-cu12": "1.8", "faiss-gpu-cu11": "1.8"},
)
