"""The log lines of bitsandbytes."""

from ongpu._packages.signs import Sign, also

MESSAGES = {
    "HAS_CUDA_PART": r"bitsandbytes was compiled without",
    "GPU_MODULE": r"libbitsandbytes_cuda",
}

SIGNS = {
    "companion-mismatch": (
        also(
            "module-does-not-load",
            r"Could not find the bitsandbytes CUDA binary",
            r"Required library version not found: libbitsandbytes",
        ),
    ),
    "cpu-only-build": (
        also("no-gpu-found", r"bitsandbytes was compiled without GPU support"),
        also("seems-cpu-only", r"libbitsandbytes_cpu\.so: undefined symbol"),
    ),
    "cuda-library-conflict": (
        Sign(
            r"Found duplicate .{0,120}?libcudart",
            "bitsandbytes finds several CUDA runtimes, and takes any one.",
            "possible",
            needs=r"CUDA Setup failed",
            odds=72,
        ),
    ),
    "cuda-library-missing": (
        also("library-not-loaded", r"main CUDA runtime library was not detected", r"No libcudart\.so found"),
        also("cuda-part-failed", r"CUDA Setup failed despite"),
        Sign(
            r"libcudart\.so not found in any environmental path",
            "bitsandbytes finds no CUDA runtime.",
            "likely",
            unless=r"CUDA runtime path found",
        ),
    ),
    "gpu-lacks-feature": (also("kernel-asks-too-much", r"cublasLt ran into an error"),),
}
