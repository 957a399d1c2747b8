"""FlashInfer, which compiles its kernels when they are first used."""
