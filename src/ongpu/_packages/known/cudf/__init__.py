"""cuDF, the data frames of RAPIDS. Its kernels lie in a distribution of their own."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="cudf",
    module="cudf",
    builds=("cudf-cu13", "cudf-cu12"),
    catalogued={"libcudf-cu13": "25.10", "libcudf-cu12": "24.12"},
)
