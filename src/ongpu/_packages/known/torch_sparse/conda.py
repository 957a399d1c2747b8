"""What conda calls torch-sparse."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"pytorch-sparse": "torch-sparse"})
