"""torch.compile is proven apart from torch, which works without it."""

from ongpu._packages.features import Feature

FEATURES = (Feature(name="torch.compile", through="triton"),)
