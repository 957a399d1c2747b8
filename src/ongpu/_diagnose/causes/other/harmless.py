from ongpu._diagnose.causes import Cause, Facts, Step
from ongpu._diagnose.steps import by_hand
from ongpu._packages.signs import noise

CAUSE = Cause(
    __name__,
    title="An alarming message that needs no action",
    explanation="""\
Frameworks print warnings on healthy machines too. TensorFlow says that a NUMA node had a negative value, that it is
unable to register a cuDNN, cuFFT or cuBLAS factory, and that it could not find TensorRT. JAX says that it could not
start a TPU or ROCm backend. None of these keeps work off the GPU.""",
)


def fix(facts: Facts) -> list[Step]:
    return [by_hand("Nothing needs doing. `ongpu verify` shows whether the GPU computes.")]


SIGNS = (
    noise("XLA is linked in twice, and its first registration serves.", r"computation placer already registered"),
    noise("This says only where the first log lines go.", r"All log messages before absl::InitializeLog"),
    noise("LLVM ignores a PTX version that it does not know.", r"is not a recognized feature for this target"),
    noise(
        "Only the timing with which XLA tunes kernels is coarser.", r"Skipping the delay kernel|Delay kernel timed out"
    ),
    noise("A kernel that XLA tried while tuning uses many registers.", r"Registers are spilled to local memory"),
    noise(
        "NCCL looks for optional plugins, and uses its own code when there are none.",
        r"(?:NET|TUNER|PROFILER|ENV)/Plugin : (?:No plugin found|Could not find|Failed to find|Plugin load"
        r"|Using internal)",
    ),
    noise(
        "There is no InfiniBand, so NCCL uses sockets between machines.",
        r"NET/IB : No device found|Failed to open libibverbs\.so",
    ),
    noise("TensorRT passes over one algorithm, and builds with another.", r"Skipping tactic \w{1,20} due to"),
    noise("Open MPI looks for CUDA on every machine, and runs without it.", r"CUDA-aware support is disabled"),
    noise("TensorRT runs with another minor release.", r"TensorRT was linked against \S{1,20} [\d.]{3,12} but loaded"),
    noise("TensorRT only starts more slowly, and takes more memory.", r"CUDA lazy loading is not enabled"),
    noise(
        "The kernel marks itself for loading a module from outside its tree, and the module did load.",
        r"loading out-of-tree module taints kernel|module license 'NVIDIA' taints kernel|module license taints kernel",
        r"Disabling lock debugging due to kernel taint|uses symbols .{0,60}?from proprietary module nvidia",
        r"module verification failed: signature and/or required key missing - tainting kernel",
    ),
    noise(
        "WSL mounts the driver's libraries as plain files, which ldconfig remarks on and the loader accepts.",
        r"libcuda\.so\.1 is not a symbolic link",
    ),
    noise(
        "This is the card's USB-C controller, which computing does not use.", r"nvidia-gpu \S{1,16} i2c timeout error"
    ),
    noise("The image's newer libcuda is in use, as it is meant to be.", r"CUDA Forward Compatibility mode ENABLED"),
    noise(
        "This nvcc still compiles for those GPUs, and a later one will not.",
        r"architectures are deprecated, and may be removed|Support for offline compilation for architectures prior to",
    ),
    noise(
        "The host compiler is named twice, and the last counts.",
        r"incompatible redefinition for option 'compiler-bindir'",
    ),
)
