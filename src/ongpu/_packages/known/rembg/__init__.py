"""rembg, which computes through ONNX Runtime, and requires that only in its extras."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="rembg", module="rembg", engines=("onnxruntime",), lacks_engine=True)
