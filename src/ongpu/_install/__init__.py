"""Package indexes, uv, conda-forge and the environments that they fill."""
