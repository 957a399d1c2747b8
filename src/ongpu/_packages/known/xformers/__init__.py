"""xFormers: attention kernels, built against one PyTorch."""
