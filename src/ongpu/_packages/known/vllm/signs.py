"""The log lines of vLLM."""

from ongpu._packages.signs import any_of, certain, noise, possible

WORDINGS = {
    "NO_GPU_FOUND": r"Failed to infer device type",
    "companion-mismatch/no-compiled-part": r"No module named .vllm\._C\b",
    "companion-mismatch/fails-at-import": r"packages[\\/]vllm<FAILS_AT_IMPORT>",
    "gpu-index-out-of-range/too-many-gpus": r"number of required GPUs exceeds the total",
    "gpu-lacks-feature/number-type": r"Bfloat16 is only supported on GPUs with",
    "gpu-lacks-feature/operation": r"quantization (?:method|scheme) .{0,40}?not supported for\W{0,6}the current GPU",
    "gpu-out-of-memory/model-too-large": any_of(
        r"No available memory for the cache blocks",
        r"larger than the (?:maximum number of tokens that can be stored in|available) KV cache",
    ),
    "python-unsupported/installer-finds-none": r"vLLM only supports Linux",
}

SIGNS = {
    "gpu-lacks-feature": [
        possible(
            "FlashAttention needs a newer GPU. vLLM takes another kernel if it has one.",
            r"FA[23] is only supported on device",
            severity="warning",
            is_fallback=True,
        )
    ],
    "gpu-out-of-memory": [
        certain(
            "Something else holds the GPU's memory.",
            r"Free memory on device .{0,60}?is less than desired",
            state="held",
        )
    ],
    "harmless": [
        noise("vLLM samples with torch instead, still on the GPU.", r"FlashInfer is not available\. Falling back"),
        noise("Copies to the GPU are a little slower under WSL.", r"Using 'pin_memory=False' as WSL is detected"),
    ],
}
