"""The files of FlashInfer's cache, which lie in flashinfer/[RELEASE/]TARGETS/cached_ops/OPERATION."""

from pathlib import Path

from ongpu._packages.caches import NINJA_FILES, CacheLayout, matching


def _holds_entries(folder: Path) -> bool:
    is_release_or_targets = "flashinfer" in folder.parts[-3:-1] and folder.name[0].isdigit()
    return is_release_or_targets or folder.name == "cached_ops"


def _written(folder: Path, files: list[Path]) -> list[Path]:
    return matching(rf"{NINJA_FILES}|.+\.so|.+\.lock", files) if folder.parent.name == "cached_ops" else []


CACHE = CacheLayout(written=_written, holds_entries=_holds_entries)
