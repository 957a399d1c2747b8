"""Whether what a container file describes will use the GPU."""
