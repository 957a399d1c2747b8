"""How it is built, from the setup.py of 2.1.0."""

from ongpu._packages.recipes import SourceOnly

SOURCE_ONLY = SourceOnly(extends="torch")
