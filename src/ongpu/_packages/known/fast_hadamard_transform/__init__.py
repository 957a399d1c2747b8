"""fast-hadamard-transform: a Hadamard transform kernel for PyTorch."""
