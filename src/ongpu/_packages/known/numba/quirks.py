"""What is special to Numba in a diagnosis."""

from ongpu._packages.quirks import Quirks

QUIRKS = Quirks(enforces="all", tools_requirement="numba-cuda[cu{major}]")
