"""What conda calls Faiss."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"faiss": "faiss-cpu"})
