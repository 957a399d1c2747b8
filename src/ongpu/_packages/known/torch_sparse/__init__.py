"""torch-sparse: sparse matrix operations for PyTorch."""
