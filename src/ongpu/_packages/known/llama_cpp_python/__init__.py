"""llama-cpp-python: llama.cpp's bindings. An installer compiles them for the CPU alone."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="llama-cpp-python", module="llama_cpp")
