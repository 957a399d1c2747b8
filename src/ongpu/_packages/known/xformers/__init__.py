"""xFormers: attention and other kernels for PyTorch."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="xformers",
    module="xformers",
    catalogued={"xformers": "0.0.23"},
    engines=("torch",),
    placeholder=("mslk", "0.0.0"),  # From 0.0.36 its attention is in mslk, which is on PyTorch's own index.
)
