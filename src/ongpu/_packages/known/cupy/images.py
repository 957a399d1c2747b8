"""CuPy in container images."""

from ongpu._packages.images import ImageRules

RULES = ImageRules(is_judged=True, borrows_cuda=True, needs_cudnn=False)
