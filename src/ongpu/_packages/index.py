"""How a package's `index.py` describes the index on which its makers publish a build for each CUDA."""

from msgspec import Struct

from ongpu._packages.registry import framework_of, parts


class VendorIndex(Struct, frozen=True, kw_only=True):
    """`INDEX`: where the builds are, each under its variant, such as cu126."""

    url: str
    mirror_variable: str  # The environment variable that names a mirror.
    pattern: str  # Is found in the URL of that index, or of any mirror of it.


def is_from_vendor(distribution: str) -> bool:
    """Whether it belongs to a framework that has such an index."""
    framework = framework_of(distribution)
    return framework is not None and framework.name in parts("index")


def vendor_indexes() -> list[VendorIndex]:
    return [module.INDEX for module in parts("index").values()]
