"""What conda calls CuPy."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"cupy-core": "cupy"})
