"""torch-scatter: scatter and segment operations for PyTorch."""
