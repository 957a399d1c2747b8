"""Keep TensorFlow from taking most of the GPU's memory as it starts."""

from ongpu._packages.proving import ProofVariables

VARIABLES = ProofVariables(always={"TF_FORCE_GPU_ALLOW_GROWTH": "true"})
