"""What conda calls TensorFlow."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(
    wheels={f"tensorflow-{build}": "tensorflow" for build in ("base", "eigen", "gpu-base", "mkl")},
    python_prefix="tensorflow",
)
