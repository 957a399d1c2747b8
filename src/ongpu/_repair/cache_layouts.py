"""Tell the files that a compile cache wrote from whatever else lies in its folder."""

import os
import re
from contextlib import suppress
from pathlib import Path

# Triton names an entry by a hash: in hex, in base 64 from 3.1, and in base 32 from 3.3.
_TRITON_ENTRY = r"[0-9a-f]{32}|[0-9a-f]{64}|[\w-]{43}|[A-Z2-7]{52}"
_TRITON_OWN = r"__grp__.+\.json|.+\.autotune\.json|(?:cuda_utils|hip_utils|__triton_launcher)(?:\..+)?\.(?:so|pyd)"
_TRITON_CODE = r"(.+)\.(?:so|ttir|ttgir|llir|ptx|cubin|amdgcn|hsaco)"
_NINJA = r"build\.ninja|\.ninja_\w+|.+\.o|.+\.o\.d"
_THEANO_ENTRY = r"tmp\w+|cuda_ndarray|cutils_ext|lazylinker_ext|scan_perform|lock_dir|__pycache__"
_THEANO_FILES = r"mod\.\w+|.+\.(?:so|pyd|pyc)|key\.pkl|__init__\.py|delete\.me|\.?lock"
# The folders between a cache and its entries: torch's for each Python and CUDA, and those of Theano and FlashInfer.
_GROUP = r"py\d+\w?_(?:cpu|cu\d+|rocm\w+)|compiledir_.+|cached_ops"
_NINJA_HEAD = 1 << 16  # Bytes. The flags come first.


def cache_files(cache: Path, mounts: set[str]) -> list[Path]:
    """The files that a known cache wrote under this real path. No link is followed, and no mount entered."""
    files, folders = _contents(cache, mounts)
    found = []
    if cache.name.startswith("compiledir_"):
        found += _matching(r"__init__\.pyc?|\.lock", files)
    for folder in folders:
        is_release_of_flashinfer = "flashinfer" in cache.parts[-2:] and folder.name[0].isdigit()
        if re.fullmatch(_GROUP, folder.name) or is_release_of_flashinfer:
            found += cache_files(folder, mounts)
        else:
            found += _entry_files(folder, mounts)
    return found


def is_triton_entry(folder: Path) -> bool:
    return bool(re.fullmatch(_TRITON_ENTRY, folder.name, re.ASCII))


def _entry_files(entry: Path, mounts: set[str]) -> list[Path]:
    files, folders = _contents(entry, mounts)
    if entry.parent.name.startswith("compiledir_") and re.fullmatch(_THEANO_ENTRY, entry.name):
        for folder in _matching("__pycache__", folders):
            files += _contents(folder, mounts)[0]
        return _matching(_THEANO_FILES, files)
    if entry.parent.name == "cached_ops":
        return _matching(rf"{_NINJA}|.+\.so|.+\.lock", files)
    if _is_torch_extension(entry):
        return _matching(rf"{_NINJA}|lock|{re.escape(entry.name)}(?:_v\d+)?\.(?:so|pyd)", files)
    return _triton_files(entry, files)


def _is_torch_extension(entry: Path) -> bool:
    """Its build file says so. A build that was killed before writing one is known only by where it lies."""
    chosen = os.environ.get("TORCH_EXTENSIONS_DIR")
    if "torch_extensions" in entry.parts[-3:-1] or (chosen and os.path.realpath(chosen) == str(entry.parent)):
        with suppress(OSError):
            if all(re.fullmatch(rf"lock|{re.escape(entry.name)}\.so|main\.cpp|cuda\.cu", n) for n in os.listdir(entry)):
                return True
    with suppress(OSError):
        if (entry / "build.ninja").is_file():
            with (entry / "build.ninja").open("rb") as file:
                return os.fsencode(f"-DTORCH_EXTENSION_NAME={entry.name}") in file.read(_NINJA_HEAD)
    return False


def _triton_files(entry: Path, files: list[Path]) -> list[Path]:
    """Other programs name folders by a hash too, so a record counts only beside its kernel."""
    own = _matching(_TRITON_OWN, files)
    if not is_triton_entry(entry):
        return own
    kernels = {file.stem for file in _matching(_TRITON_CODE, files)}
    kernels |= {file.stem.removeprefix("__grp__") for file in own}
    companions = _matching(rf"{_TRITON_CODE}|.+\.(?:json|source|sass|glir)", files)
    found = {*own, *(file for file in companions if file.stem in kernels)}
    if found:
        found.update(_matching("lock", files))
    return sorted(found)


def _matching(pattern: str, paths: list[Path]) -> list[Path]:
    return [path for path in paths if re.fullmatch(pattern, path.name)]


def _contents(folder: Path, mounts: set[str]) -> tuple[list[Path], list[Path]]:
    """Its plain files, and its folders."""
    files, folders = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.path in mounts:
                continue
            if entry.is_file(follow_symlinks=False):
                files.append(Path(entry.path))
            elif entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry.path))
    return sorted(files), sorted(folders)
