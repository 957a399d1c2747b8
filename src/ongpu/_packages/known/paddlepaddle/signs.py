"""The log lines of PaddlePaddle."""

from ongpu._packages.signs import any_of, likely

WORDINGS = {
    "PACKAGE": r"paddle",
    "cpu-only-build/no-cuda": any_of(
        r"(?:PaddlePaddle is|Paddle is) not compiled with (?:GPU|CUDA)",
        r"because you have installed CPU version",
    ),
    "cuda-library-missing/library-not-loaded": (
        r"dynamic library \(\S{0,60}?(?:cudnn|cublas)\S{0,30} that Paddle depends"
    ),
    "driver-too-old/newer-cuda": r"compiled with CUDA [\d.]{2,5}, but CUDA runtime version in your",
    "gpu-out-of-memory/model-too-large": r"Out of memory error on GPU",
}

SIGNS = {
    "cudnn-version-mismatch": [
        likely(
            "Paddle was built with a newer cuDNN than it loaded.",
            r"compiled with CUDNN [\d.]{1,6}, but CUDNN version in your machine",
            severity="warning",
        )
    ],
}
