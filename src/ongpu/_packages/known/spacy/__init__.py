"""spaCy, which computes through CuPy once a program calls `spacy.require_gpu()`."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="spacy", module="spacy", engines=("cupy",), lacks_engine=True)
