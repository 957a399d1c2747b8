"""Keep JAX from taking most of the GPU's memory as it starts, and from looking for GPUs that are hidden."""

VARIABLES = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
WITHOUT_GPU = {"JAX_PLATFORMS": "cpu"}
