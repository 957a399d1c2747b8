"""Pythons, CUDA and compilers from conda-forge."""
