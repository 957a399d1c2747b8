"""The log lines of CTranslate2."""

from ongpu._packages.signs import possible

WORDINGS = {"PACKAGE": r"ctranslate", "GPU_MODULE": r"ctranslate"}

SIGNS = {
    "gpu-too-new": [
        possible(
            "CTranslate2 fails like this on a GPU that is newer than its kernels.",
            r"cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED",
        )
    ],
}
