"""What conda calls PyG."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"pyg": "torch-geometric", "pytorch-geometric": "torch-geometric"})
