"""The frameworks whose own search for libraries can miss NVIDIA's wheels. PyTorch and JAX find them by themselves."""

from msgspec import Struct

# Each after those that it needs.
LIBRARIES = ("cudart", "nvJitLink", "nvrtc", "cublasLt", "cublas", "cufft", "curand", "cusparse", "cusolver", "cudnn")


class Wiring(Struct, frozen=True, kw_only=True):
    libraries: tuple[str, ...] = LIBRARIES
    opener: str | None = None  # The file that opens them. What its RUNPATH reaches needs no help.
    unless_it_requires: str | None = None  # A package through which newer releases find the wheels.
    runs_ptxas: bool = False


WIRINGS = {
    "onnxruntime": Wiring(opener="onnxruntime/capi/libonnxruntime_providers_cuda.so"),
    # 2.16 reaches only the runtime, and 2.21 misses cuSOLVER.
    "tensorflow": Wiring(
        libraries=("cudart", "cublasLt", "cublas", "cufft", "curand", "cusparse", "cusolver", "cudnn"),
        opener="tensorflow/libtensorflow_framework.so.2",
        runs_ptxas=True,
    ),
    "cupy": Wiring(unless_it_requires="cuda-pathfinder"),
}
