"""The log lines of FlashInfer."""

MESSAGES = {
    "COMPILE_CACHE": r"\.cache.flashinfer",
}
