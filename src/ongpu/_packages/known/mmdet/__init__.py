"""MMDetection. It imports MMCV, does not require it, and refuses MMCV's newest release."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="mmdet", module="mmdet", engines=("mmcv",), lacks_engine=True, engine_limit=">=2.0.0rc4,<2.2.0"
)
