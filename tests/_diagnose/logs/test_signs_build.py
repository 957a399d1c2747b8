"""Failed builds and harmless noise. Where nvcc, gcc or CMake is installed, the messages are their own."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import ongpu
from support.logs import faults

FAILURES = {
    "arch-unsupported-by-nvcc": [
        "nvcc fatal   : Unsupported gpu architecture 'compute_120a'",
        "nvcc fatal   : Value 'sm_21' is not defined for option 'gpu-architecture'",
        "nvcc fatal   : Unsupported gpu architecture 'compute_native'",
        "nvcc fatal   : Unsupported gpu architecture 'sm_'",
        "clang: error: unsupported CUDA gpu architecture: sm_89",
    ],
    "bazel-version": [
        "Please upgrade your bazel installation to version 3.7.2 or higher to build TensorFlow!",
        "Current Bazel version is 0.3.1, expected at least 0.4.5",
        "ERROR: The project you're trying to build requires Bazel 6.5.0 (specified in /src/.bazelversion)",
        "ERROR: /src/WORKSPACE:3:1: name 'http_archive' is not defined",
    ],
    "build-out-of-memory": [
        "c++: fatal error: Killed signal terminated program cc1plus",
        "gcc: internal compiler error: Killed (program cc1plus)",
        "nvcc error   : 'ptxas' died due to signal 9 (Kill signal)",
        "FAILED: /src/build/attention.o\nnvcc -c attention.cu -o attention.o\nKilled\n",
        "Out of memory: Killed process 4120 (cicc) total-vm:9100200kB",
        "Server terminated abruptly (error code: 14, error message: 'Socket closed')",
        "ops.cpp(80): fatal error C1060: compiler is out of heap space",
    ],
    "header-missing": [
        "/tmp/tmpab/main.c:5:10: fatal error: Python.h: No such file or directory",
        "ops.cc:2:10: fatal error: 'nccl.h' file not found",
        "ops.cpp(4): fatal error C1083: Cannot open include file: 'cusparse.h': No such file or directory",
        "Could not find any cudnn.h matching version '7' in any subdirectory:",
    ],
    "host-compiler-unsupported": [
        "#error -- unsupported GNU version! gcc versions later than 7 are not supported!",
        "#error -- unsupported clang version! clang version must be less than 16 and greater than 3.2",
        "fatal error C1189: #error:  -- unsupported Microsoft Visual Studio version!",
        "nvcc fatal   : The version ('90100') of the host compiler ('Apple clang') is not supported",
        "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH",
        "RuntimeError: Failed to find C compiler. Please specify via CC environment variable.",
        "error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory",
        "gcc: error: mod.cu: No such file or directory",
        "Failed to compile cuda_ndarray.cu\nCUDA is installed, but device gpu is not available\n/Users/me/.theano",
    ],
    "nvcc-missing": [
        "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root.",
        "FileNotFoundError: [Errno 2] No such file or directory: '/opt/cuda/bin/nvcc'",
        "/bin/sh: 1: nvcc: not found",
        "make: nvcc: No such file or directory",
        "CMake Error at CMakeLists.txt:2 (project):\n  No CMAKE_CUDA_COMPILER could be found.",
        "ERROR (theano.sandbox.cuda): nvcc compiler not found on $PATH.",
    ],
    "stale-compile-cache": [
        "ImportError: /home/me/.cache/torch_extensions/py310_cu118/ops/ops.so: undefined symbol: _ZN3c104cuda3fooEv",
        '  File "/env/torch/utils/file_baton.py", line 42, in wait\nKeyboardInterrupt',
        "ImportError: Version check of the existing lazylinker compiled file. Looking for version 0.211",
    ],
    "toolkit-version-mismatch": [
        "The detected CUDA version (11.5) mismatches the version that was used to compile\nPyTorch (12.4).",
        "Installed CUDA version 11.2 does not match the version torch was compiled with 12.1, unable to compile",
        "nvcc fatal   : Value 'c++17' is not defined for option 'std'",
    ],
}
NOISE = [
    "successful NUMA node read from SysFS had negative value (-1), but there must be at least one NUMA node",
    "E cuda_dnn.cc:8310] Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN",
    "W py_utils.cc:38] TF-TRT Warning: Could not find TensorRT",
    "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file",
    "I port.cc:153] oneDNN custom operations are on.",
    "Your CPU supports instructions that this TensorFlow binary was not compiled to use: AVX2 FMA",
    "W computation_placer.cc:177] computation placer already registered. Please check linkage",
    "Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so: libtpu.so: cannot open shared object file",
    "Unable to initialize backend 'rocm': module 'jaxlib.xla_extension' has no attribute 'GpuAllocatorConfig'",
    "FutureWarning: The pynvml package is deprecated. Please install nvidia-ml-py instead.",
    "NCCL INFO NET/Plugin : Plugin load (libnccl-net.so) returned 2 : libnccl-net.so: cannot open shared object file",
    "NCCL INFO NET/IB : No device found.",
    "nvidia: module verification failed: signature and/or required key missing - tainting kernel",
    "/sbin/ldconfig.real: /usr/lib/wsl/lib/libcuda.so.1 is not a symbolic link",
    "The detected CUDA version (12.2) has a minor version mismatch with the version that was used to compile PyTorch",
    "Installed CUDA version 12.2 does not match the version torch was compiled with 12.1 but since the APIs are "
    "compatible, accepting this combination",
    "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB with freed_by_count=0. The caller indicates "
    "that this is not a failure, but this may mean that there could be performance gains",
    "nvcc warning : The 'compute_35', 'sm_35' architectures are deprecated, and may be removed in a future release",
]


def findings(log):
    return ongpu("explain", "-", "--json", stdin=log.encode()).json["findings"]


@pytest.mark.parametrize(("cause", "log"), [(cause, log) for cause, logs in FAILURES.items() for log in logs])
def test_a_failed_build_names_its_cause(cause, log):
    assert [name for name, _ in faults(log)][:1] == [cause]


@pytest.mark.parametrize("log", NOISE)
def test_noise_is_no_fault(log):
    assert faults(log) == []


def test_noise_is_called_harmless_with_the_reason():
    found = findings("\n".join(NOISE[:3]))
    assert {(one["cause"], one["severity"]) for one in found} == {("harmless", "note")}
    assert all(why in str(found) for why in ("node 0 is taken", "the first one serves", "TensorRT is optional"))


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("Unsupported gpu architecture 'compute_120'", "too new for this compiler: CUDA 12.8"),
        ("Unsupported gpu architecture 'compute_30'", "too old for this compiler: CUDA 10.2"),
        ("/opt/cuda-13.0/bin/nvcc k.cu\nUnsupported gpu architecture 'compute_70'", "too old for this compiler"),
        ("/opt/cuda-8.0/bin/nvcc k.cu\nUnsupported gpu architecture 'compute_70'", "too new for this compiler"),
        ("unsupported GNU version! gcc 4.9 and up are not supported!", "gcc 4.8 or earlier"),
        ("g++ (13.2.0) is greater than the maximum required version by CUDA 11.8.", "gcc 11 or earlier"),
        ("Please downgrade your bazel installation to version 0.21.0 or lower", "USE_BAZEL_VERSION=0.21.0"),
        ("Please downgrade your bazel installation to version 3.99.0 or lower", "USE_BAZEL_VERSION=3.x"),
        ("png.c:1:10: fatal error: zlib.h: No such file or directory", "zlib1g-dev"),
        ("gcc -I/usr/include/python3.12 m.c\nfatal error: Python.h: No such file or directory", "python3.12-dev"),
    ],
)
def test_the_answer_is_fitted_to_the_log(log, words):
    assert words in str(findings(log)[0])


def test_a_header_of_the_users_own_is_no_error():
    (found,) = findings("main.c:1:10: fatal error: my_helpers.h: No such file or directory")
    assert (found["cause"], found["severity"]) == ("header-missing", "warning")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("nvcc -arch=sm_20 -c kernel.cu", "arch-unsupported-by-nvcc"),
        ("nvcc -gencode arch=compute_990,code=sm_990 -c kernel.cu", "arch-unsupported-by-nvcc"),
        ("nvcc -ccbin /missing/g++ -c kernel.cu", "host-compiler-unsupported"),
        ("nvcc -Xcompiler -U__GNUC__,-D__GNUC__=99 -E kernel.cu -o kernel.ii", "host-compiler-unsupported"),
        ("gcc -nostdinc -c header.c", "header-missing"),
        ("cmake -B build -DCMAKE_CUDA_COMPILER=/missing/nvcc", "nvcc-missing"),
    ],
)
def test_the_tools_own_messages(command, cause, tmp_path):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")
    Path(tmp_path, "kernel.cu").write_text("__global__ void kernel() {}\n")
    Path(tmp_path, "header.c").write_text("#include <cudnn.h>\n")
    Path(tmp_path, "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\n")
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert [name for name, _ in faults(done.stderr)][:1] == [cause], done.stderr
