"""MMCV: PyTorch operators for detection and segmentation."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="mmcv", module="mmcv", builds=("mmcv", "mmcv-full"))
