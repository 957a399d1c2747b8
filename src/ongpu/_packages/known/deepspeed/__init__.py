"""DeepSpeed. It compiles each of its operators against PyTorch when that is first used."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="deepspeed", module="deepspeed", engines=("torch",), compiles_kernels=True)
