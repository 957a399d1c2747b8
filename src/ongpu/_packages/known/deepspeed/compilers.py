"""DeepSpeed builds each of its operators as a PyTorch extension, when it is first used."""

from ongpu._packages.compilers import Compiles

COMPILES = Compiles(
    python_modules=True,
    cuda=True,
    libraries=("cublas", "curand", "cusolver", "cusparse"),
    oldest_gcc=10,
    looked_up_by=("torch",),
)
