"""Keep TensorFlow from taking most of the GPU's memory as it starts."""

VARIABLES = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}
