"""What conda calls Triton."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(gpu_parts=("torchtriton",))
