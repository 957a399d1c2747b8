"""The log lines of llama.cpp."""

from ongpu._packages.signs import Sign, also, noise

MESSAGES = {
    "HAS_CUDA_PART": r"failed to initialize CUDA",
    "GPU_MODULE": r"llama_cpp|\bggml",
}

SIGNS = {
    "cpu-only-build": (
        Sign(
            r"(?:not compiled|compiled without|not built) (?:with )?(?:support for )?GPU offload",
            "This llama.cpp has no GPU code.",
            unless=r"failed to initialize CUDA",
        ),
        also("seems-cpu-only", r"\bBLAS = 0"),
    ),
    "device-not-selected": (
        also("work-on-cpu", r"offloaded 0/\d{1,3} layers to GPU"),
        Sign(
            r"offloaded 0/\d{1,3} layers to GPU",
            "llama.cpp has the GPU, and put no layer on it. Its option -ngl asks for them.",
            "likely",
            "warning",
            needs=r"found [1-9] CUDA devices|CUDA0 compute buffer",
        ),
        also("runs-on-cpu", r"offloading 0 (?:repeating )?layers"),
    ),
    "gpu-index-out-of-range": (also("too-many-gpus", r"invalid value for main_gpu"),),
    "gpu-out-of-memory": (also("no-room", r"(?:unable|failed) to allocate CUDA\d{1,2} buffer"),),
    "harmless": (
        noise(r"GGML_CUDA_FORCE_(?:MMQ|CUBLAS): no", "llama.cpp lists a build option that is off by default."),
    ),
}
