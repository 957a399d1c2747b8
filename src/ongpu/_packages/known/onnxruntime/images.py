"""ONNX Runtime in container images."""

from ongpu._packages.images import ImageRules

RULES = ImageRules(
    is_judged=True,
    is_cpu_build=lambda wheel: wheel.distribution == "onnxruntime",
    borrows_cuda=True,
    pins_libraries=False,
    takes_any_minor_from="11.0",
)
