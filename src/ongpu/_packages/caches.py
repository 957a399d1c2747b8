"""How a package's `cache.py` tells the files of its compile cache from whatever else lies in that folder."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

NINJA_FILES = r"build\.ninja|\.ninja_\w+|.+\.o|.+\.o\.d"


class CacheLayout(Struct, frozen=True, kw_only=True):
    """`CACHE`: the layout of a folder of entries, each with what was compiled once."""

    written: Callable[[Path, list[Path]], list[Path]]  # Given a folder and its plain files, those that it wrote.
    holds_entries: Callable[[Path], bool] = lambda folder: False  # Whether to look at a folder's own folders too.
    may_stay_empty: Callable[[Path], bool] = lambda folder: False  # Whether a folder is an entry, even with no file.


def matching(pattern: str, paths: list[Path]) -> list[Path]:
    return [path for path in paths if re.fullmatch(pattern, path.name)]
