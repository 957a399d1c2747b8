"""What is special to FlashInfer in a diagnosis."""

from ongpu._packages.quirks import Quirks

QUIRKS = Quirks(cache_folders={"flashinfer": "~/.cache/flashinfer"})
