"""What conda calls torch-cluster."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"pytorch-cluster": "torch-cluster"})
