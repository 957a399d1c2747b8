"""What a binary shows of the CUDA runtime that it needs."""

import re

from ongpu._model.binary import Binary, CodeGroup
from ongpu._model.versions import version_key

# These libraries carry CUDA's own number. auditwheel puts a hash after the name.
_NUMBERED = r"lib(?:cudart|cublas|cublasLt|nvrtc|nvJitLink)(?:[-.][0-9a-f]{8})?\.so\.([1-9][0-9]?(?:\.[0-9])?)(?:\..*)?"
_ANY = r"lib(?:cuda|cudart|cublas|cublasLt|cudnn\w*|cufft|curand|cusolver|cusparse|nccl|nvrtc|nvJitLink|\w+_cuda)[-.]"


def is_cuda_library(name: str) -> bool:
    return re.match(_ANY, name) is not None


def runtime_of(binary: Binary) -> str | None:
    """A major version, with the minor where a soname has it."""
    matches = (re.fullmatch(_NUMBERED, name) for name in [binary.soname or "", *binary.needed])
    versions = [match[1] for match in matches if match]
    kernels = [group for group in binary.code.groups if group.has_kernels]
    if 2 * sum(group.count for group in kernels if _is_from_cuda_13(group)) > sum(group.count for group in kernels):
        versions.append("13")  # nvcc links the runtime statically unless it is told otherwise.
    return max(versions, key=version_key, default=None)


def _is_from_cuda_13(group: CodeGroup) -> bool:
    return group.cubin_format == 8 or version_key(group.ptx_version or "")[:1] == (9,)
