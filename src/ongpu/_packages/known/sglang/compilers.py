"""SGLang compiles kernels of its own with Triton, and takes most others from FlashInfer."""

from ongpu._packages.compilers import Compiles

COMPILES = Compiles(through=("triton", "flashinfer-python"))
