"""What conda calls PyTorch."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(
    wheels={"pytorch": "torch", "pytorch-cpu": "torch", "pytorch-gpu": "torch", "torchvision-cpu": "torchvision"},
    gpu_parts=("cpuonly", "libtorch", "pytorch-cuda", "pytorch-mutex"),
)
