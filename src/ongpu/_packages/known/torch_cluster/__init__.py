"""torch-cluster: graph clustering for PyTorch."""
