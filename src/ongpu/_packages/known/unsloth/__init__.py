"""Unsloth. Its kernels are written in Triton, and it does without xFormers where that fails."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="unsloth",
    module="unsloth",
    oldest_capability="7.0",  # That of Triton.
    engines=("torch", "bitsandbytes", "triton"),
    picks_kernels=True,
)
