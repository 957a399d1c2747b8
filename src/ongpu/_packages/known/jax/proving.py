"""Keep JAX from taking most of the GPU's memory as it starts, and from looking for GPUs that are hidden."""

from ongpu._packages.proving import ProofVariables

VARIABLES = ProofVariables(always={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}, without_gpu={"JAX_PLATFORMS": "cpu"})
