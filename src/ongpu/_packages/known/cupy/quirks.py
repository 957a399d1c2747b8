"""What is special to CuPy in a diagnosis."""

from ongpu._packages.quirks import NUMPY_1_ABI, Quirks, UndeclaredLimit

QUIRKS = Quirks(limits=(UndeclaredLimit("13.2", "numpy", "2", "import-fails", NUMPY_1_ABI),))
