"""What a folder's `compilers.py` says, as `COMPILES`, of a package that compiles as it runs."""

from msgspec import Struct

from ongpu._packages.registry import parts


class Compiles(Struct, frozen=True, kw_only=True):
    python_modules: bool = False  # With a C compiler and Python.h.
    cuda: bool = False  # With an nvcc of its framework's CUDA, a C++ compiler that this accepts, and ninja.
    libraries: tuple[str, ...] = ()  # Of CUDA, as in "cublas", whose headers it includes.
    oldest_gcc: int = 0
    looked_up_by: tuple[str, ...] = ()  # Other modules that look for the compilers on its behalf.
    has_no_other_kernels: bool = False  # Without nvcc, it can do nothing on the GPU.
    unless: tuple[str, ...] = ()  # Distributions that bring its kernels ready made.
    through: tuple[str, ...] = ()  # The packages that compile for it, by the names of their folders.


def all_that_compile() -> dict[str, Compiles]:
    return {name: module.COMPILES for name, module in parts("compilers").items()}


def compiles(name: str) -> Compiles | None:
    return all_that_compile().get(name)
