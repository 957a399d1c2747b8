"""PyTensor in container images: it compiles as it runs."""

from ongpu._packages.images import ImageRules

RULES = ImageRules(system_packages=("g++",))
