"""The log lines of Numba."""

from ongpu._packages.signs import Mention, Sign, also, noise

MENTION = Mention(r"numba[\\/.]cuda")

MESSAGES = {
    "NO_LIBCUDA": r"CUDA driver library cannot be found",
}

SIGNS = {
    "cuda-tool-missing": (
        also("no-libdevice", r"Missing libdevice file"),
        also("no-nvvm", r"libNVVM cannot be found", r"library nvvm not found"),
        Sign(
            r"NVVM_ERROR_IR_VERSION_MISMATCH|No supported GPU compute capabilities found",
            "This NVVM is not of a release that Numba can use.",
            "likely",
            state="no-nvvm",
        ),
    ),
    "dependency-mismatch": (
        also("other-numpy", r"Numba needs NumPy \d"),
        also(
            "other-dependency",
            r"Numba requires at least version \S{1,12} of llvmlite",
            r"initialization of _internal failed without raising",
        ),
        also("pip-conflict", r"numba\S{0,12} \S{1,20} requires \S{1,120} but you have \S{1,40} \S{1,20} which"),
        also("fails-at-import", r"packages[\\/]numba<FAILS_AT_IMPORT>"),
    ),
    "fork-after-init": (also("forked", r"CUDA initialized before forking"),),
    "harmless": (
        noise(r"will likely result in GPU under-?utilization", "The kernel runs, on a grid too small to fill the GPU."),
    ),
}
