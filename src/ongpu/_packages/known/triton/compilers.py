"""Triton builds a launcher, which is a Python module, the first time that a kernel runs."""

from ongpu._packages.compilers import Compiles

COMPILES = Compiles(python_modules=True, looked_up_by=("torch",))
