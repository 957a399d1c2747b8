"""How it is built, inferred from torch-scatter."""

from ongpu._packages.recipes import SourceOnly

SOURCE_ONLY = SourceOnly(extends="torch")
