"""The log lines of bitsandbytes."""

from ongpu._packages.signs import any_of, likely, possible

WORDINGS = {
    "HAS_CUDA_PART": r"bitsandbytes was compiled without",
    "GPU_MODULE": r"libbitsandbytes_cuda",
    "companion-mismatch/module-does-not-load": any_of(
        r"Could not find the bitsandbytes CUDA binary",
        r"Required library version not found: libbitsandbytes",
    ),
    "cpu-only-build/no-gpu-found": r"bitsandbytes was compiled without GPU support",
    "cpu-only-build/seems-cpu-only": r"libbitsandbytes_cpu\.so: undefined symbol",
    "cuda-library-missing/library-not-loaded": any_of(
        r"main CUDA runtime library was not detected",
        r"No libcudart\.so found",
    ),
    "cuda-library-missing/cuda-part-failed": r"CUDA Setup failed despite",
    "gpu-lacks-feature/kernel-asks-too-much": r"cublasLt ran into an error",
}

SIGNS = {
    "cuda-library-conflict": [
        possible(
            "bitsandbytes finds several CUDA runtimes, and takes any one.",
            r"Found duplicate .{0,120}?libcudart",
            needs=r"CUDA Setup failed",
            odds=72,
        )
    ],
    "cuda-library-missing": [
        likely(
            "bitsandbytes finds no CUDA runtime.",
            r"libcudart\.so not found in any environmental path",
            unless=r"CUDA runtime path found",
        )
    ],
}
