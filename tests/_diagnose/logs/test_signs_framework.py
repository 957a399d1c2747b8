"""The signs of the Library and Framework causes, on lines written from each program's message format."""

import pytest
from support.logs import faults, findings

from ongpu._packages.suppliers import supplier_of

NO_FILE = "cannot open shared object file: No such file or directory"
NO_IMAGE = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
LISTED = (
    "Found GPU0 a card which is of compute capability (CC) 6.1.\n"
    "The following list shows the CCs this version of PyTorch was built for and the hardware CCs it supports:\n"
    "- 7.5 which supports hardware CC >=7.5,<8.0\n- 9.0 which supports hardware CC >=9.0,<10.0\n"
)


def tried(library):
    return f"W dso_loader.cc:64] Could not load dynamic library '{library}'; dlerror: {library}: {NO_FILE}\n"


def incompatible(capability, built):
    return (
        f"A card with CUDA capability {capability} is not compatible with the current PyTorch installation.\n"
        f"The current PyTorch install supports CUDA capabilities {built}.\n{NO_IMAGE}"
    )


def device(name, capability):
    return f"Device 0: NVIDIA GeForce {name}, compute capability {capability}, VMM: yes\n"


DECIDED = [
    ("cuda-library-missing", f"ImportError: libcudart.so.7.0: {NO_FILE}"),
    ("cuda-library-missing", tried("libcusolver.so.11") + "Cannot dlopen some GPU libraries."),
    ("cuda-library-missing", tried("cudnn64_8.dll")),
    ("cuda-library-missing", "ImportError: dlopen(/a/_x.so, 10): Library not loaded: @rpath/libcudart.7.5.dylib"),
    ("cuda-library-missing", "RuntimeError: Library cublas64_12.dll is not found or cannot be loaded"),
    ("cuda-library-missing", "Could not locate cudnn_ops64_9.dll. Please make sure it is in your library path!"),
    ("cuda-library-missing", "Unable to load any of {libcudnn_cnn.so.9.1, libcudnn_cnn.so}"),
    ("cuda-library-conflict", "ImportError: /a/libcusparse.so.12: undefined symbol: __nvJitLinkCreate_12_8"),
    ("cuda-library-conflict", "ImportError: /a/libtorch_cuda.so: undefined symbol: ncclGroupSimulateEnd"),
    ("cuda-library-conflict", "OSError: /a/b.so: symbol cublasLtGetStatusName version libcublasLt.so.11 not defined"),
    ("cudnn-version-mismatch", "Loaded runtime CuDNN library: 8.0.4 but source was compiled with: 8.6.0."),
    ("cuda-tool-missing", "InternalError: libdevice not found at ./libdevice.10.bc"),
    ("cuda-tool-missing", "XlaRuntimeError: NOT_FOUND: Couldn't find a suitable version of ptxas."),
    ("cuda-tool-missing", f"OSError: libnvrtc.so.12: {NO_FILE}"),
    ("cuda-tool-missing", "NvvmSupportError: libNVVM cannot be found."),
    ("library-damaged", "ImportError: /a/libcufft.so.11: file too short"),
    ("library-missing", f"ImportError: libgomp.so.1: {NO_FILE}"),
    ("system-library-too-old", "ImportError: /a/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by b)"),
    ("cpu-instructions-missing", "$ python -c 'import tensorflow'\nIllegal instruction (core dumped)"),
    ("companion-mismatch", "ImportError: /a/ops.so: undefined symbol: _ZN3c104cuda9SetDeviceEa"),
    ("companion-mismatch", "RuntimeError: operator torchvision::nms does not exist"),
    ("cpu-only-build", "AssertionError: Torch not compiled with CUDA enabled"),
    ("cpu-only-build", "Specified provider 'CUDAExecutionProvider' is not in available provider names."),
    ("dependency-mismatch", "AttributeError: module 'numpy' has no attribute 'object'."),
    ("dependency-mismatch", "TypeError: Descriptors cannot be created directly."),
    ("device-not-selected", "GPU available: True (cuda), used: False"),
    ("fork-after-init", "RuntimeError: Cannot re-initialize CUDA in forked subprocess."),
    ("gpu-lacks-feature", "RuntimeError: FlashAttention only supports Ampere GPUs or newer."),
    ("gpu-too-new", incompatible("sm_120", "sm_50 sm_80 sm_90")),
    ("gpu-too-new", incompatible("sm_86", "sm_37 sm_70 compute_37")),
    ("gpu-too-new", device("RTX 5070", "12.0") + NO_IMAGE),
    ("gpu-too-old", incompatible("sm_61", "sm_75 sm_90 sm_120")),
    ("gpu-too-old", LISTED),
    (
        "cuda-library-conflict",
        "Could not load library libcudnn_cnn.so.9. Error: /a/b.so: undefined symbol: _ZN5cudnn1aEv",
    ),
    ("gpu-too-old", device("GTX 970", "5.2") + NO_IMAGE),
    ("gpu-too-old", "could not create cudnn handle: CUDNN_STATUS_ARCH_MISMATCH"),
    ("package-collision", "CuPy may not function correctly because multiple CuPy packages are installed"),
    ("python-unsupported", "ERROR: No matching distribution found for tensorflow==1.15"),
]


@pytest.mark.parametrize(("cause", "log"), DECIDED)
def test_the_cause_comes_first(cause, log):
    name, confidence = faults(log)[0]
    assert name == cause
    assert confidence != "possible"


@pytest.mark.parametrize(
    ("log", "candidates"),
    [
        (NO_IMAGE, {"gpu-too-old", "gpu-too-new"}),
        ("cudaCheckError() failed : invalid device function", {"gpu-too-old", "gpu-too-new"}),
        ("FAILED_PRECONDITION: DNN library initialization failed.", {"gpu-out-of-memory", "cudnn-version-mismatch"}),
        (
            "RuntimeError: GET was unable to find an engine to execute this",
            {"gpu-out-of-memory", "cuda-library-conflict"},
        ),
    ],
)
def test_a_vague_message_has_candidates(log, candidates):
    found = faults(log)
    assert candidates <= {cause for cause, _ in found[:3]}
    assert {confidence for _, confidence in found} == {"possible"}


def test_a_list_of_capabilities_rules_out_the_other_side():
    assert faults(incompatible("sm_61", "sm_75 sm_90")) == [("gpu-too-old", "certain")]


def test_missing_libraries_rank_below_a_missing_driver():
    assert faults(tried("libcudart.so.11.0") + tried("libcuda.so.1"))[0][0] in ("driver-missing", "no-gpu")


@pytest.mark.parametrize(
    "log",
    [
        tried("libnvinfer.so.7"),
        incompatible("sm_89", "sm_75 sm_86").removesuffix(NO_IMAGE),
        "Assertion `index < size` failed.\nRuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling x",
        "RuntimeError: CUDA error: an illegal instruction was encountered",
        "ERROR: No matching distribution found for left-pad",
    ],
)
def test_what_is_no_fault_of_the_set_up(log):
    assert faults(log) == []


@pytest.mark.parametrize(
    ("file", "product", "wheels"),
    [
        ("libcublas.so.9.0", "CUDA 9.0", []),
        ("cudart64_101.dll", "CUDA 10.1", []),
        ("libcudart.7.5.dylib", "CUDA 7.5", []),
        ("cudart64_110.dll", "CUDA 11", ["nvidia-cuda-runtime-cu11==11.*"]),
        ("libcufft.so.11", "CUDA 12", ["nvidia-cufft-cu12"]),
        ("libcudnn.so.6.5", "cuDNN 6.5", []),
        ("cudnn_ops64_9.dll", "cuDNN 9", ["nvidia-cudnn-cu12==9.*", "nvidia-cudnn-cu13==9.*"]),
    ],
)
def test_a_file_name_tells_its_supplier(file, product, wheels):
    supplier = supplier_of(file)
    assert (supplier.product, list(supplier.wheels.values())) == (product, wheels)


@pytest.mark.parametrize(
    ("log", "named"),
    [
        (f"ImportError: libcublas.so.12: {NO_FILE}", "nvidia-cublas-cu12==12.*"),
        (f"ImportError: libcudart.so.7.0: {NO_FILE}", "CUDA 7.0"),
        ("Loaded runtime CuDNN library: 5005 (compatibility version 5000) but source was compiled with 5110", "5.1"),
        ("Found cuDNN version 8902, but JAX was built against version 90300, which is newer.", "cuDNN 9.3"),
        ("ImportError: /a/libtorch_cuda.so: undefined symbol: ncclGroupSimulateEnd", "libnccl"),
        ("ImportError: /lib64/libm.so.6: version `GLIBC_2.27' not found", "GLIBC_2.27"),
        ("ImportError: /a/libcufft.so.11: invalid ELF header", "libcufft.so.11"),
        ("AttributeError: _ARRAY_API not found", "numpy<2"),
        (incompatible("sm_120", "sm_50 sm_90"), "CUDA 12.8 or later"),
        (LISTED, "CUDA 12.9 or earlier"),
    ],
)
def test_the_fix_names_what_the_log_names(log, named):
    assert named in " ".join(f"{step.reason} {step.argv}" for step in findings(log)[0].fix)


def test_the_runtime_that_tensorflow_tries_at_import_is_only_a_warning():
    log = "Could not load dynamic library 'cudart64_110.dll'; dlerror: cudart64_110.dll not found"
    assert "error" not in {one.severity for one in findings(log)}
