"""The log lines of ONNX Runtime."""

from ongpu._packages.signs import Mention, Sign, also, any_of, noise

MENTION = Mention(r"onnxruntime", rank=45)

MESSAGES = {
    "GPU_MODULE": r"onnxruntime",
}

SIGNS = {
    "cpu-only-build": (
        also(
            "no-cuda",
            r"(?:CUDA execution provider|CUDAExecutionProvider) is not enabled in this build",
            r"entry point named .OrtSessionOptionsAppendExecutionProvider_CUDA",
        ),
        also(
            "likely-no-cuda",
            r"CUDAExecutionProvider. is not in available provider",
            r"does not contain a subset of available providers",
            r"Available providers\W{1,5}(?:AzureExecutionProvider\W{1,5})?CPUExecutionProvider",
            r"(?:onnxruntime|\bort)\.get_device\(\)\W{1,8}CPU",
        ),
    ),
    "cuda-library-missing": (
        also(
            "library-not-loaded",
            r"CUDA_PATH is set but CUDA wasn.{0,2}t able to be loaded",
            r"LoadLibrary failed with error 126.{0,300}?providers_cuda",
        ),
        also("cuda-part-failed", r"Failed to create CUDAExecutionProvider"),
    ),
    "device-not-selected": (
        Sign(
            r"required to explicitly set the providers parameter",
            "The ONNX Runtime session does not name CUDAExecutionProvider.",
            "likely",
        ),
        also("runs-on-cpu", r"Applied providers: \[.CPUExecutionProvider"),
    ),
    "gpu-out-of-memory": (
        also("library-failed", r"BFCArena::AllocateRawInternal"),
        also("allocation-failed", r"Failed to allocate memory for requested buffer"),
    ),
    "harmless": (
        noise(
            any_of(
                r"Some nodes were not assigned to the preferred execution providers",
                r"Memcpy nodes are added to the graph",
            ),
            "ONNX Runtime keeps a few small operations on the CPU, and runs the rest on the GPU.",
        ),
    ),
    "package-collision": (
        Sign(
            r"onnxruntime(?:==|-|\s{1,40})\d\.\d{1,2}\.\d",
            "onnxruntime and onnxruntime-gpu are both installed, and own the same files.",
            "likely",
            needs=r"onnxruntime[-_]gpu(?:==|-|\s{1,40})\d\.\d",
            unless=r"uninstalled onnxruntime",
        ),
        Sign(
            any_of(
                r"module .onnxruntime. has no attribute .(?:InferenceSession|SessionOptions|get_available_providers)",
                r"from .onnxruntime. \(unknown location",
            ),
            "ONNX Runtime's files are gone, as after one of its two distributions is uninstalled.",
            "likely",
        ),
    ),
}
