"""TensorRT. The usual index has only stubs of its libraries, so the catalog lists none."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="tensorrt",
    module="tensorrt",
    builds=("tensorrt", "tensorrt-cu13", "tensorrt-cu12"),
    stubs_fetch_from="pypi.nvidia.com",
)
