"""The log lines of DeepSpeed."""

from ongpu._packages.signs import certain, noise

WORDINGS = {
    "gpu-index-out-of-range/bad-gpu-number": r"No slot .\d{1,2}. specified on host",
    "nvcc-missing/no-cuda-home": r"MissingCUDAException",
}

SIGNS = {
    "harmless": [
        noise(
            "DeepSpeed lists what an optional operation would need.",
            r"async_io requires the dev libaio",
            r"Please specify the CUTLASS repo directory",
            r"sparse_attn requires a torch version",
            r"using untested triton version",
            unless=r"Unable to (?:JIT load|pre-compile)",
        )
    ],
    "header-missing": [
        certain(
            "DeepSpeed finds no libaio.h, which only its offloading to NVMe needs.",
            r"async_io requires the dev libaio",
            needs=r"Unable to (?:JIT load|pre-compile) (?:the )?async_io",
            file="libaio.h",
        )
    ],
    "toolkit-version-mismatch": [
        certain(
            "nvcc is of CUDA {found}, and torch was built with {wanted}.",
            r"Installed CUDA version (?P<found>\d\d?\.\d) does not match the version torch was compiled with"
            r" (?P<wanted>\d\d?\.\d)(?!\d|.{0,4}but since)",
            state="{wanted}",
            odds=70,
        )
    ],
}
