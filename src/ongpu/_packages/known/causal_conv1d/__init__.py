"""causal-conv1d: a depthwise convolution kernel for PyTorch."""
