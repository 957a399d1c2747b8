"""FlashInfer builds each kernel with nvcc and ninja, when it is first used."""

from ongpu._packages.compilers import Compiles

COMPILES = Compiles(
    python_modules=True,
    cuda=True,
    libraries=("cublas", "curand", "nvrtc"),
    oldest_gcc=9,
    looked_up_by=("torch",),
    has_no_other_kernels=True,
    unless=("flashinfer-jit-cache",),
)
