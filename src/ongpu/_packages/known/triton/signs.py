"""The log lines of Triton."""

from ongpu._packages.signs import Sign, also

MESSAGES = {
    "NO_GPU_FOUND": r"0 active drivers \(\[\]\)",
    "COMPILE_CACHE": r"\.triton.cache",
}

SIGNS = {
    "companion-mismatch": (
        also("other-release", r"cannot import name .triton_key. from"),
        also("missing-name", r"cannot import name \S{1,40} from .triton\.", r"No module named .triton\.\w"),
    ),
    "cuda-tool-missing": (
        also("old-ptxas", r"Triton only support CUDA 10.0 or higher"),
        also("tool-not-found", r"Cannot find (?:cuobjdump|nvdisasm)"),
    ),
    "device-not-selected": (also("data-on-cpu", r"cannot be accessed from Triton \(cpu tensor"),),
    "driver-missing": (
        Sign(r"libcuda\.so cannot found", "Triton finds no libcuda in the loader's cache.", "possible", odds=60),
    ),
    "gpu-lacks-feature": (
        also("operation", r"fp8e4nv.{0,30}? not supported (?:in this architecture|on CUDA arch)"),
        also("kernel-asks-too-much", r"out of resource: shared memory, Required"),
    ),
    "gpu-too-new": (
        also("unknown-gpu", r"computeCapability not supported"),
        Sign(r"Cannot select: intrinsic %llvm\.nvvm", "Triton's LLVM does not know this GPU.", "possible"),
    ),
    "stale-compile-cache": (
        Sign(
            r"triton.(?:compiler|runtime).{0,600}?JSONDecodeError",
            "A record in Triton's cache is cut short.",
            "likely",
            file="~/.triton/cache",
        ),
        Sign(
            r"DLL load failed while importing (?:__triton_launcher|cuda_utils)",
            "A module that Triton compiled earlier no longer loads.",
            "possible",
        ),
    ),
}
