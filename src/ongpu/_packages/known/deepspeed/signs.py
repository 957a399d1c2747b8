"""The log lines of DeepSpeed."""

from ongpu._packages.signs import Sign, also, any_of, noise

SIGNS = {
    "gpu-index-out-of-range": (also("bad-gpu-number", r"No slot .\d{1,2}. specified on host"),),
    "harmless": (
        noise(
            any_of(
                r"async_io requires the dev libaio",
                r"Please specify the CUTLASS repo directory",
                r"sparse_attn requires a torch version",
                r"using untested triton version",
            ),
            "DeepSpeed lists what an optional operation would need.",
            unless=r"Unable to (?:JIT load|pre-compile)",
        ),
    ),
    "header-missing": (
        Sign(
            r"async_io requires the dev libaio",
            "DeepSpeed finds no libaio.h, which only its offloading to NVMe needs.",
            needs=r"Unable to (?:JIT load|pre-compile) (?:the )?async_io",
            file="libaio.h",
        ),
    ),
    "nvcc-missing": (also("no-cuda-home", r"MissingCUDAException"),),
    "toolkit-version-mismatch": (
        Sign(
            r"Installed CUDA version (?P<found>\d\d?\.\d) does not match the version torch was compiled with"
            r" (?P<wanted>\d\d?\.\d)(?!\d|.{0,4}but since)",
            "nvcc is of CUDA {found}, and torch was built with {wanted}.",
            state="{wanted}",
            odds=70,
        ),
    ),
}
