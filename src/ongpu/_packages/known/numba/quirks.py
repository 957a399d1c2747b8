"""What is special to Numba in a diagnosis."""

from ongpu._packages.quirks import Quirks, UndeclaredLimit

QUIRKS = Quirks(
    limits=(UndeclaredLimit("0.30.5", "numpy", "2.5", "kernel-fails", "it uses numpy.row_stack", "numba-cuda"),),
    enforces="all",
    tools_requirement="numba-cuda[cu{major}]",
)
