"""faster-whisper. CTranslate2 does its work, and its search for speech keeps ONNX Runtime on the CPU."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="faster-whisper", module="faster_whisper", engines=("ctranslate2",), cpu_dependencies=("onnxruntime",)
)
