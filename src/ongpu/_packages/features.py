"""What a folder's `proving.py` lists as `FEATURES`: the parts of a package that have a proof of their own."""

from msgspec import Struct

from ongpu._packages.registry import parts


class Feature(Struct, frozen=True, kw_only=True):
    name: str  # As FOLDER.PART. Its proof is the folder's `guest/PART.py`.
    through: str  # The package that it needs, and its owner does not.

    @property
    def owner(self) -> str:
        return self.name.partition(".")[0]


def features() -> dict[str, Feature]:
    listed = (getattr(module, "FEATURES", ()) for module in parts("proving").values())
    return {feature.name: feature for of_package in listed for feature in of_package}
