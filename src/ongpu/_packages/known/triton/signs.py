"""The log lines of Triton."""

from ongpu._packages.signs import any_of, likely, possible

WORDINGS = {
    "NO_GPU_FOUND": r"0 active drivers \(\[\]\)",
    "COMPILE_CACHE": r"\.triton.cache",
    "companion-mismatch/other-release": r"cannot import name .triton_key. from",
    "companion-mismatch/missing-name": any_of(
        r"cannot import name \S{1,40} from .triton\.",
        r"No module named .triton\.\w",
    ),
    "cuda-tool-missing/old-ptxas": r"Triton only support CUDA 10.0 or higher",
    "cuda-tool-missing/tool-not-found": r"Cannot find (?:cuobjdump|nvdisasm)",
    "device-not-selected/data-on-cpu": r"cannot be accessed from Triton \(cpu tensor",
    "gpu-lacks-feature/operation": r"fp8e4nv.{0,30}? not supported (?:in this architecture|on CUDA arch)",
    "gpu-lacks-feature/kernel-asks-too-much": r"out of resource: shared memory, Required",
    "gpu-too-new/unknown-gpu": r"computeCapability not supported",
}

SIGNS = {
    "driver-missing": [
        possible("Triton finds no libcuda in the loader's cache.", r"libcuda\.so cannot found", odds=60)
    ],
    "gpu-too-new": [possible("Triton's LLVM does not know this GPU.", r"Cannot select: intrinsic %llvm\.nvvm")],
    "stale-compile-cache": [
        likely(
            "A record in Triton's cache is cut short.",
            r"triton.(?:compiler|runtime).{0,600}?JSONDecodeError",
            file="~/.triton/cache",
        ),
        possible(
            "A module that Triton compiled earlier no longer loads.",
            r"DLL load failed while importing (?:__triton_launcher|cuda_utils)",
        ),
    ],
}
