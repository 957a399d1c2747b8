"""What conda calls torch-scatter."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"pytorch-scatter": "torch-scatter"})
