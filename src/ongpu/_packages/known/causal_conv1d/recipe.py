"""How it is built, from the setup.py of 1.7.0."""

from ongpu._packages.recipes import SourceOnly

SOURCE_ONLY = SourceOnly(
    extends="torch",
    packages=("packaging",),
    oldest_cuda="11.6",
    variables={"CAUSAL_CONV1D_FORCE_BUILD": "TRUE"},
)
