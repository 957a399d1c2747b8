"""What conda calls Keras."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"keras-base": "keras", "keras-gpu": "keras"})
