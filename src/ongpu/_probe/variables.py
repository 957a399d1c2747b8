"""The only environment variables that a snapshot records. Names are exact: a prefix would let in NVIDIA_API_KEY.

A package lists its own in its folder's variables.txt: as text, since the probe can import nothing else of ongpu's.
"""

import glob
import os
import pkgutil
from typing import Dict, Mapping

BUNDLED_NAMES = "variables.txt"  # In a bundle, which travels without the folders, all their lists as one.
_RECORDED = """
    PATH LD_LIBRARY_PATH LD_PRELOAD DYLD_LIBRARY_PATH
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_TOOLKIT_PATH CUDNN_PATH
    CUDA_MODULE_LOADING CUDA_LAUNCH_BLOCKING CUDA_FORCE_PTX_JIT CUDA_DISABLE_PTX_JIT CUDA_CACHE_DISABLE
    CUDA_CACHE_PATH CUDA_CACHE_MAXSIZE CUDA_INJECTION64_PATH CUDA_MPS_PIPE_DIRECTORY
    NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES NVIDIA_DISABLE_REQUIRE
    CC CXX CUDACXX CUDAHOSTCXX NVCC_CCBIN NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS
    SLURM_JOB_ID SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE LOCAL_RANK LOCAL_WORLD_SIZE
    VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME PYTHONNOUSERSITE
    NCCL_P2P_DISABLE NCCL_SHM_DISABLE NCCL_IB_DISABLE
"""


def read_variables(env: Mapping[str, str]) -> Dict[str, str]:
    names = set(_RECORDED.split()) | set(package_variables().split())
    return {name: env[name] for name in sorted(names) if name in env}


def package_variables() -> str:
    """The names that the packages list, one on a line."""
    if __package__ == "ongpu_probe":  # As a bundle calls it.
        return (pkgutil.get_data(__package__, BUNDLED_NAMES) or b"").decode()
    lists = []
    source = os.path.dirname(os.path.dirname(__file__))
    for path in sorted(glob.glob(glob.escape(source) + "/_packages/known/*/variables.txt")):
        with open(path, encoding="utf-8") as file:
            lists.append(file.read())
    return "\n".join(lists)
