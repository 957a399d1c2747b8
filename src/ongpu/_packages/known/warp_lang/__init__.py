"""NVIDIA Warp. It compiles the user's kernels with an NVRTC that is linked into its own library."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="warp-lang", module="warp", catalogued={"warp-lang": "1.0"})
