"""PyTorch Geometric, which computes through PyTorch and does not require it."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="torch-geometric", module="torch_geometric", engines=("torch",), lacks_engine=True)
