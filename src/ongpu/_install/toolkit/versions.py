"""Find CUDA's runtime or cuDNN in a folder, and tell its version from the files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ongpu._model.versions import minor_version, version_key
from ongpu._probe.binary import read_binary
from ongpu._probe.elf import BinaryError
from ongpu._probe.site_contents import read_text

_LIBRARY_FOLDERS = ("lib64/", "lib/", "targets/*/lib/", "lib/*-linux-gnu/", "usr/lib/*-linux-gnu/", "usr/lib64/", "")
_CUDNN_NAMED_AFTER_CUDA = {"6.5": "2", "7.0": "3"}


class CudaLibrary(NamedTuple):
    """A library. One that cannot be read has a `damage`, and neither a processor nor a version."""

    path: Path
    soname: str = ""
    processor: str = ""
    version: str = ""
    damage: str = ""


def libraries(folder: Path, pattern: str) -> Iterator[CudaLibrary]:
    """Read each matching file once, however many links lead to it."""
    for path in {Path(os.path.realpath(path)): path for path in sorted(folder.glob(pattern))}.values():
        try:
            binary = read_binary(str(path), code=False)
        except BinaryError as error:
            yield CudaLibrary(path, damage=str(error))
        else:
            yield CudaLibrary(path, os.path.basename(binary.get("soname") or path.name), binary.get("machine") or "")


def find_runtimes(home: Path) -> list[CudaLibrary]:
    return [library._replace(version=_cuda_version(library, home)) for library in _search(home, "libcudart.so*")]


def find_cudnns(root: Path) -> list[CudaLibrary]:
    """The cuDNNs in a folder, or in an archive's top folder, which lies deeper if it was packed again."""
    for depth in ("", "*/", "*/*/"):
        for top in sorted(root.glob(depth)) if depth else [root]:
            if found := _search(top, "libcudnn.so*"):
                return [library._replace(version=_cudnn_version(library)) for library in found]
    return []


def _search(root: Path, pattern: str) -> list[CudaLibrary]:
    found: list[CudaLibrary] = []
    for folder in _LIBRARY_FOLDERS:
        found += libraries(root, folder + pattern)
    return found


def _number(library: CudaLibrary) -> str:
    """The version in the file's name, which is fuller than its soname, unless it was renamed to pass for another."""
    stated, named = (name.partition(".so.")[2] for name in (library.soname, Path(os.path.realpath(library.path)).name))
    agrees = f"{named}.".startswith(f"{stated}.") or not stated or (stated == "11.0" and named.startswith("11."))
    return named if agrees else stated


def _cuda_version(runtime: CudaLibrary, home: Path) -> str:
    """The runtime's minor version. From CUDA 11 a soname no longer tells it, and the toolkit's text files may."""
    number = _number(runtime)
    if runtime.damage or len(version_key(number)) > 2 or (0,) < version_key(number) < (11,):
        return minor_version(number)
    texts = read_text(str(home / "version.json")) + read_text(str(home / "version.txt"))
    stated = re.search(r'(?:"cuda"\s*:\s*\{[^}]*"version"\s*:\s*"|CUDA Version )([0-9.]+)', texts)
    return minor_version(_fuller(number, stated[1] if stated else ""))


def _cudnn_version(library: CudaLibrary) -> str:
    if early := _CUDNN_NAMED_AFTER_CUDA.get(library.soname.partition(".so.")[2]):
        return early
    number = _number(library)
    if library.damage or len(version_key(number)) > 1:
        return number
    text = ""
    for folder in (".", "../include", "../../include"):
        for name in ("cudnn_version.h", "cudnn.h"):
            text += read_text(str(library.path.parent / folder / name))
    parts = (re.search(rf"#define\s+CUDNN_{part}\s+([0-9]+)", text) for part in ("MAJOR", "MINOR", "PATCHLEVEL"))
    return _fuller(number, ".".join(part[1] for part in parts if part))


def _fuller(of_library: str, of_text: str) -> str:
    return of_text if version_key(of_library)[:1] in ((), version_key(of_text)[:1]) else of_library
