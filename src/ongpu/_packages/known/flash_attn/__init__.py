"""FlashAttention: fused attention kernels for PyTorch."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="flash-attn", module="flash_attn", oldest_capability="8.0", refuses_from="2")
