"""The log lines of FlashInfer."""

WORDINGS = {
    "COMPILE_CACHE": r"\.cache.flashinfer",
}
