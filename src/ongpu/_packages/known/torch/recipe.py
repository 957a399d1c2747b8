"""How extensions are compiled against PyTorch."""

import os
from pathlib import Path

from ongpu._model.versions import version_key
from ongpu._packages.building.terms import BuildContext
from ongpu._packages.recipes import Extensions

_INCLUDED_BY_ATEN = ("cublas", "cusparse", "cusolver", "curand", "cufft")


def _variables(context: BuildContext) -> dict[str, str]:
    return {
        "TORCH_CUDA_ARCH_LIST": ";".join(context.capabilities),
        "FORCE_CUDA": "1",  # Many extensions leave their kernels out when they see no GPU.
        "NVCC_THREADS": os.environ.get("NVCC_THREADS") or "1",  # Each thread takes the memory of a job.
    }


def _include_folders(context: BuildContext) -> list[Path]:
    """The headers of CUDA's libraries, which torch's include. Its wheels bring them, and a small toolkit lacks them."""
    major = version_key(context.needs.cuda or "0")[0]
    packages = (f"cu{major}",) if major >= 13 else _INCLUDED_BY_ATEN
    return [site / "nvidia" / name / "include" for site in context.inherited for name in packages]


EXTENSIONS = Extensions(
    sign=r"torch\.utils(\.| import )cpp_extension|find_package\s*\(\s*Torch\b",
    job_gb=3,
    oldest_gcc=9,  # Its headers refuse an earlier one.
    variables=_variables,
    include_folders=_include_folders,
)
