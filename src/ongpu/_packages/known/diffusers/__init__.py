"""Diffusers, which computes through PyTorch and does not require it."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="diffusers", module="diffusers", engines=("torch",), lacks_engine=True)
