"""causal-conv1d: a depthwise convolution kernel for PyTorch."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="causal-conv1d", module="causal_conv1d", oldest_capability="7.5", refuses_from="1.7")
