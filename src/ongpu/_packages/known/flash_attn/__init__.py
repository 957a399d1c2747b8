"""FlashAttention: fused attention kernels for PyTorch."""
