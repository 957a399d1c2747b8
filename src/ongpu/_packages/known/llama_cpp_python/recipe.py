"""How it is built, from the pyproject.toml and CMakeLists.txt of 0.3.38."""

from ongpu._packages.recipes import SourceOnly

SOURCE_ONLY = SourceOnly(
    system="cmake",
    packages=("scikit-build-core",),
    libraries=("cublas",),
    job_gb=2,
    variables={"CMAKE_ARGS": "-DGGML_CUDA=ON"},
)
