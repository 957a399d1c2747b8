"""Wordings beyond each program's usual one, and the loose signs that stand in where none is known."""

import pytest
from support.logs import faults, findings

WORDINGS = {
    "build-out-of-memory": [
        "[ 40%] Building NVCC (Device) object sort.cu.o\nKilled\nCMake Error at sort.cmake:12",
        "FAILED: [code=9] kernels/gemm.cu.o",
    ],
    "header-missing": [
        'm.c(3): fatal error C1083: Datei (Include) kann nicht geöffnet werden: "Python.h": No such file',
        "k.cu:1:10: fatal error: cudnn.h: Aucun fichier ou dossier de ce type",
    ],
    "nvcc-missing": ["which: no nvcc in (/usr/bin:/bin)"],
    "host-compiler-unsupported": ['/usr/include/c++/15/bits/move.h(40): error: identifier "__decay" is undefined'],
    "fork-after-init": ["RuntimeError: CUDA failed with error initialization error"],
    "driver-not-loaded": ["ERROR: NVIDIA driver is not loaded"],
    "driver-stub": ["CudaAPIError: [34] Call to cuInit results in UNKNOWN_CUDA_ERROR"],
    "driver-too-old": ["/usr/lib64/libcuda.so.1: undefined symbol: cuMemPoolCreate"],
    "gpu-lost": ["NVRM: Reset required [NV_ERR_RESET_REQUIRED]\nCUDA-capable device(s) is/are busy or unavailable"],
    "gpu-index-out-of-range": ["Tensor parallel size (4) exceeds available GPUs (2)"],
    "gpu-too-old": ["This tool needs a card of compute capability 6.0 or higher"],
    "gpu-lacks-feature": ["This kernel needs compute capability 9.0 (Hopper) or higher"],
    "cuda-library-missing": [
        "ImportError: libcublas.so.12: 无法打开共享对象文件",
        "ld: cannot find -lcudnn\nerror: link",
    ],
    "cudnn-version-mismatch": ["cuDNN compiled (8902) and runtime (8500) versions mismatch"],
    "companion-mismatch": [
        "xFormers wasn't build with CUDA support\n"
        "requires device with capability > (8, 0) but your GPU has capability (7, 0) (too old)"
    ],
    "dependency-mismatch": [
        'File "/env/site-packages/tensorflow/python/ops.py", line 9, in <module>\n  wrap(f)\nTypeError: bad base class'
    ],
    "container-toolkit-missing": ["Error: stat nvidia.com/gpu=all: no such file or directory"],
    "cpu-instructions-missing": ["zsh: illegal hardware instruction  python train.py"],
}
INSUFFICIENT = "RuntimeError: CUDA driver version is insufficient for CUDA runtime version"
UNHEARD_OF = "SetupError: your graphics driver seems outdated"


def named(log):
    return [cause for cause, _ in faults(log)]


@pytest.mark.parametrize(("cause", "log"), [(cause, log) for cause, logs in WORDINGS.items() for log in logs])
def test_a_wording_names_its_cause(cause, log):
    assert named(log)[:1] == [cause]


def test_windows_gets_no_candidate_that_only_linux_has():
    assert "container-no-gpu-access" in named(INSUFFICIENT)
    on_windows = named(f'File "E:\\app\\main.py", line 3, in run\n{INSUFFICIENT}')
    assert on_windows == ["driver-too-old", "driver-missing", "no-gpu"]


def test_a_wrong_ordinal_may_come_of_hidden_gpus():
    assert named("CUDA error: invalid device ordinal") == ["gpu-index-out-of-range", "gpu-hidden"]


def test_llama_cpp_blames_its_build_wrongly_when_cuda_did_not_start():
    warning = "warning: not compiled with GPU offload support"
    assert faults(warning) == [("cpu-only-build", "certain")]
    assert named(f"ggml_cuda_init: failed to initialize CUDA: unknown error\n{warning}")[0] == "uvm-unavailable"


def test_an_unknown_wording_gives_only_a_warning():
    (found,) = findings(UNHEARD_OF)
    assert (found.cause, found.severity, found.confidence) == ("driver-too-old", "warning", "possible")


def test_a_loose_sign_gives_way_to_a_known_error():
    assert named(f"{UNHEARD_OF}\nRuntimeError: CUDA out of memory.") == ["gpu-out-of-memory"]


@pytest.mark.parametrize(
    "log",
    [
        "Unable to initialize backend 'tpu': module 'jaxlib.xla_extension' has no attribute 'get_tpu_client'",
        "Loading the weights\nKilled",
        "note: your graphics driver seems outdated, carrying on",
        'File "/home/me/model.py", line 9, in <module>\n  net(x)\nTypeError: forward() takes 2 arguments',
    ],
)
def test_a_lookalike_is_no_fault(log):
    assert faults(log) == []
