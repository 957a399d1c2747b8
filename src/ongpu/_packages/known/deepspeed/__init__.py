"""DeepSpeed, which compiles PyTorch extensions when they are first used."""
