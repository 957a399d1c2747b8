"""CUDA toolkits and cuDNN that the user supplies."""
