"""The log lines of PaddlePaddle."""

from ongpu._packages.signs import Sign, also

MESSAGES = {
    "PACKAGE": r"paddle",
}

SIGNS = {
    "cpu-only-build": (
        also(
            "no-cuda",
            r"(?:PaddlePaddle is|Paddle is) not compiled with (?:GPU|CUDA)",
            r"because you have installed CPU version",
        ),
    ),
    "cuda-library-missing": (
        also("library-not-loaded", r"dynamic library \(\S{0,60}?(?:cudnn|cublas)\S{0,30} that Paddle depends"),
    ),
    "cudnn-version-mismatch": (
        Sign(
            r"compiled with CUDNN [\d.]{1,6}, but CUDNN version in your machine",
            "Paddle was built with a newer cuDNN than it loaded.",
            "likely",
            "warning",
        ),
    ),
    "driver-too-old": (also("newer-cuda", r"compiled with CUDA [\d.]{2,5}, but CUDA runtime version in your"),),
    "gpu-out-of-memory": (also("model-too-large", r"Out of memory error on GPU"),),
}
