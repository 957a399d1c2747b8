"""Mamba: state space models for PyTorch."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="mamba-ssm", module="mamba_ssm", oldest_capability="7.5", refuses_from="2.3.2", engines=("torch",)
)
