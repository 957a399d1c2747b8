"""The log lines of vLLM."""

from ongpu._packages.signs import Sign, also, noise

MESSAGES = {
    "NO_GPU_FOUND": r"Failed to infer device type",
}

SIGNS = {
    "companion-mismatch": (
        also("no-compiled-part", r"No module named .vllm\._C\b"),
        also("fails-at-import", r"packages[\\/]vllm<FAILS_AT_IMPORT>"),
    ),
    "gpu-index-out-of-range": (also("too-many-gpus", r"number of required GPUs exceeds the total"),),
    "gpu-lacks-feature": (
        also("number-type", r"Bfloat16 is only supported on GPUs with"),
        also("operation", r"quantization (?:method|scheme) .{0,40}?not supported for\W{0,6}the current GPU"),
        Sign(
            r"FA[23] is only supported on device",
            "FlashAttention needs a newer GPU. vLLM takes another kernel if it has one.",
            "possible",
            "warning",
            is_fallback=True,
        ),
    ),
    "gpu-out-of-memory": (
        also(
            "model-too-large",
            r"No available memory for the cache blocks",
            r"larger than the (?:maximum number of tokens that can be stored in|available) KV cache",
        ),
        Sign(
            r"Free memory on device .{0,60}?is less than desired",
            "Something else holds the GPU's memory.",
            state="held",
        ),
    ),
    "harmless": (
        noise(r"FlashInfer is not available\. Falling back", "vLLM samples with torch instead, still on the GPU."),
        noise(r"Using 'pin_memory=False' as WSL is detected", "Copies to the GPU are a little slower under WSL."),
    ),
    "python-unsupported": (also("installer-finds-none", r"vLLM only supports Linux"),),
}
