from ongpu._packages.base import Framework
from ongpu._packages.layout import Choice, Installed, Layout, Load, ToolSearch


def _layout(_: Installed) -> Layout:
    """It brings its own ptxas, and builds a small C launcher the first time that a kernel runs."""
    bundled = ("{root}/triton/backends/nvidia/bin/ptxas", "{root}/triton/third_party/cuda/bin/ptxas")
    headers = ("{base}/include/python{python}*/Python.h", "{prefix}/include/python{python}*/Python.h")
    return Layout(
        has_gpu_code=True,
        evidence="it compiles its kernels as it runs",
        loads=(Load("{root}/triton/_C/libtriton.so", "import"), Load("libcuda.so.1")),
        tools=(
            ToolSearch("ptxas", ("{TRITON_PTXAS_PATH}", *bundled, "{prefix}/bin/ptxas")),
            ToolSearch("cc", ("{PATH}/gcc", "{PATH}/clang"), named_by="CC"),
            ToolSearch("Python.h", headers),
        ),
        choices=(Choice("TRITON_INTERPRET", cpu="(?i)1|true|on"),),
        caches=("{TRITON_CACHE_DIR}", "{TRITON_HOME}/.triton/cache", "{HOME}/.triton/cache"),
    )


FRAMEWORK = Framework(
    name="triton",
    title="Triton",
    module="triton",
    distributions=("triton", "pytorch-triton"),
    oldest_capability="7.0",
    gpu_only=True,
    comes_along=True,
    compiles_kernels=True,
    layout=_layout,
)
