"""vLLM compiles each model with torch.compile as it starts, and takes FlashInfer's kernels on recent GPUs."""

from ongpu._packages.compilers import Compiles

COMPILES = Compiles(through=("triton", "flashinfer-python"))
