"""Find the files of a distribution that hold GPU code, or that link to or open a CUDA library."""

import os
import re
from typing import Iterator, List, Optional

from .binary import read_binary
from .cuda_libraries import is_bundled, is_cuda_library, leads_to_gpu
from .elf import BinaryError
from .facts import Json

# A library, a cubin or a fat binary; or a program, which has no suffix and is of some size.
_BINARY_ROW = re.compile(
    r'^"?([^\n]*?(?:\.so(?:\.[0-9.]+)?|\.cubin|\.fatbin))"?,[^,\n]*,[0-9]*\r?$|^([^\n,]*/[\w-]+),[^,\n]*,[0-9]{6,}\r?$',
    re.MULTILINE,
)
_MOST_CUBINS = 64  # Some packages have tens of thousands, and a sample shows their GPUs.


def find_gpu_files(site: str, record: str) -> List[Json]:
    """Describe each as {path, loadable, has_code, needed, opens}. `record` is the text of its RECORD."""
    found = (describe_file(site, path) for path in _binaries(record))
    return [file for file in found if file]


def _binaries(record: str) -> Iterator[str]:
    cubins = []
    for library, program in _BINARY_ROW.findall(record):
        if library.endswith((".cubin", ".fatbin")):
            cubins.append(library)
        elif not is_cuda_library(library):
            yield library or program
    yield from cubins[:: len(cubins) // _MOST_CUBINS + 1]


def describe_file(site: str, path: str) -> Optional[Json]:
    """None for a file that has nothing to do with the GPU, as far as it can be read."""
    is_loadable = ".so" in os.path.basename(path)
    try:
        binary = _read_as_far_as_possible(os.path.join(site, path))
    except BinaryError:
        return None
    needed = binary.get("needed", [])
    opens = binary.get("opens", []) if is_loadable and not is_bundled(path) else []
    has_code = "code" not in binary or any(group["has_kernels"] for group in binary["code"]["groups"])
    if not (has_code or opens or (is_loadable and any(map(leads_to_gpu, needed)))):
        return None
    return {"path": path, "loadable": is_loadable, "has_code": has_code, "needed": needed, "opens": opens}


def _read_as_far_as_possible(path: str) -> Json:
    """Read a binary. One that is damaged beyond its links has no "code", and counts if it shows signs of CUDA."""
    try:
        return read_binary(path)
    except BinaryError as error:
        binary = read_binary(path, code=False)
        if "fat binary" not in str(error) and not any(map(leads_to_gpu, binary.get("needed", []))):
            raise
        return binary
