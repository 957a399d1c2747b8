"""vLLM: a server for language models, built against one PyTorch."""
