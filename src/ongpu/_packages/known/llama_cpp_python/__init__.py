"""llama-cpp-python: llama.cpp's bindings."""
