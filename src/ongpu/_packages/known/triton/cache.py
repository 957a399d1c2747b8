"""The files of Triton's cache."""

import re
from pathlib import Path

from ongpu._packages.caches import CacheLayout, matching

# An entry is named by a hash: in hex, in base 64 from 3.1, and in base 32 from 3.3.
_ENTRY = r"[0-9a-f]{32}|[0-9a-f]{64}|[\w-]{43}|[A-Z2-7]{52}"
_OWN = r"__grp__.+\.json|.+\.autotune\.json|(?:cuda_utils|hip_utils|__triton_launcher)(?:\..+)?\.(?:so|pyd)"
_CODE = r"(.+)\.(?:so|ttir|ttgir|llir|ptx|cubin|amdgcn|hsaco)"


def _is_entry(folder: Path) -> bool:
    return bool(re.fullmatch(_ENTRY, folder.name, re.ASCII))


def _written(folder: Path, files: list[Path]) -> list[Path]:
    own = matching(_OWN, files)
    if not _is_entry(folder):
        return own
    # Other programs name folders by a hash too, so a record counts only beside its kernel.
    kernels = {file.stem for file in matching(_CODE, files)}
    kernels |= {file.stem.removeprefix("__grp__") for file in own}
    companions = matching(rf"{_CODE}|.+\.(?:json|source|sass|glir)", files)
    found = own + [file for file in companions if file.stem in kernels]
    return found + matching("lock", files) if found else []


CACHE = CacheLayout(written=_written, may_stay_empty=_is_entry)
