"""bitsandbytes: quantised kernels, with one library for each CUDA."""
