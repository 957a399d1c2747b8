"""PaddleOCR, which computes through PaddlePaddle, and does not require it."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="paddleocr", module="paddleocr", engines=("paddlepaddle",), lacks_engine=True, oldest_engines={"3": "3"}
)
