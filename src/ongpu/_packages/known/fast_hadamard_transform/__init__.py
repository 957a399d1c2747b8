"""fast-hadamard-transform: a Hadamard transform kernel for PyTorch."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="fast-hadamard-transform", module="fast_hadamard_transform", oldest_capability="7.5", refuses_from="1.1"
)
