"""Ordinary failures and healthy runs, which share many words with faults of the set-up and must raise no error."""

import pytest
from support.logs import faults

ORDINARY_FAILURES = {
    "shapes": "RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x512 and 256x10)",
    "two devices": "RuntimeError: Expected all tensors to be on the same device, but found at least two devices, "
    "cuda:0 and cpu!",
    "input on the CPU": "RuntimeError: Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor) should "
    "be the same",
    "to numpy": "TypeError: can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.",
    "device-side assert": """Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0` failed.
RuntimeError: CUDA error: device-side assert triggered
For debugging consider passing CUDA_LAUNCH_BLOCKING=1
Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.""",
    "cuBLAS after an assert": """Indexing.cu:1290: block: [4,0,0] Assertion `srcIndex < srcSelectDimSize` failed.
RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`""",
    "illegal address": "RuntimeError: CUDA error: an illegal memory access was encountered",
    "Xid of a bad kernel": "NVRM: Xid (PCI:0000:01:00): 13, pid=811, name=python, Graphics Exception: Out Of Range",
    "launch size": "RuntimeError: CUDA error: invalid configuration argument",
    "non-contiguous": "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may appear if you passed in "
    "a non-contiguous input.",
    "half and float": "RuntimeError: expected scalar type Half but found Float",
    "bf16 to numpy": "TypeError: Got unsupported ScalarType BFloat16",
    "attention's type": "RuntimeError: FlashAttention only support fp16 and bf16 data type",
    "NaN": "RuntimeError: Function 'LogBackward0' returned nan values in its 0th output.",
    "checkpoint": 'Error(s) in loading state_dict for Net:\n\tMissing key(s) in state_dict: "fc.weight".',
    "damaged checkpoint": "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central dir",
    "index": "IndexError: index 4 is out of bounds for dimension 0 with size 4",
    "key, then file": "KeyError: 'label'\nFileNotFoundError: no labels.json",
    "worker": "RuntimeError: Caught KeyError in DataLoader worker process 0.\nKeyError: 'label'",
    "data file": "FileNotFoundError: [Errno 2] No such file or directory: '/data/cuda/train.csv'",
    "data permission": "PermissionError: [Errno 13] Permission denied: '/data/out'",
    "disk": "OSError: [Errno 28] No space left on device: '/data/checkpoint.pt'",
    "RAM": "numpy.core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array",
    "torch's RAM": "RuntimeError: DefaultCPUAllocator: not enough memory: you tried to allocate 8000000000 bytes.",
    "killed in training": "Epoch 3: 41%\nKilled",
    "own module": "ModuleNotFoundError: No module named 'utils'",
    "own name": "ImportError: cannot import name 'Encoder' from 'model' (/src/model.py)",
    "typo": "AttributeError: module 'torch' has no attribute 'tensr'",
    "port": "torch.distributed.DistNetworkError: The server socket has failed to listen: Address already in use",
    "collective": "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(OpType=ALLREDUCE) ran for 600000 ms",
    "keras": 'ValueError: Input 0 of layer "dense" is incompatible with the layer: expected axis -1 to have value 784',
    "tensorflow": "InvalidArgumentError: Incompatible shapes: [32,10] vs. [32] [[node sub]] "
    "device=/job:localhost/replica:0/task:0/device:GPU:0",
    "jax": "jax.errors.TracerBoolConversionError: Attempted boolean conversion of traced array with shape bool[].",
    "numba": "numba.core.errors.TypingError: Failed in cuda mode pipeline (step: nopython frontend)",
    "cupy kernel": 'cupy.cuda.compiler.CompileException: k.cu(3): error: identifier "idx" is undefined',
    "onnx": "[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Got invalid dimensions for input: images",
    "vllm": "ValueError: This model's maximum context length is 4096 tokens. However, you requested 5000 tokens.",
    "pip typo": "ERROR: Could not find a version that satisfies the requirement reqeusts (from versions: none)\n"
    "ERROR: No matching distribution found for reqeusts",
    "docker image": "docker: Error response from daemon: pull access denied for trainer, repository does not exist",
    "syntax in a kernel": """FAILED: /src/build/ops.o
/usr/local/cuda/bin/nvcc -gencode=arch=compute_86,code=sm_86 -std=c++17 -c ops.cu
ops.cu(12): error: expected a ";"
ninja: build stopped: subcommand failed.
RuntimeError: Error building extension 'ops'""",
    "link": "main.cpp:(.text+0x1a): undefined reference to `launch(float*)'\ncollect2: error: ld returned 1",
}
HEALTHY = {
    "nvidia-smi": """| NVIDIA-SMI 570.86.15    Driver Version: 570.86.15    CUDA Version: 12.8 |
| GPU  Name        Persistence-M | Bus-Id        Disp.A | Volatile Uncorr. ECC |
|   0  NVIDIA A100-SXM4-40GB  Off | 00000000:07:00.0 Off |                    0 |
| N/A   31C    P0    52W / 400W |      0MiB / 40960MiB |      0%      Default |
|                               |                      |             Disabled |
|  No running processes found                                                 |""",
    "tensorflow 1": """I dso_loader.cc:135] successfully opened CUDA library libcublas.so.8.0 locally
W cpu_feature_guard.cc:45] The TensorFlow library wasn't compiled to use AVX instructions, but these are available
I gpu_device.cc:885] Found device 0 with properties: name: GeForce GTX 1070 major: 6 minor: 1
I gpu_device.cc:975] Creating TensorFlow device (/gpu:0) -> (device: 0, name: GeForce GTX 1070)""",
    "tensorflow 2": """I dso_loader.cc:49] Successfully opened dynamic library libcuda.so.1
W dso_loader.cc:64] Could not load dynamic library 'libnvinfer_plugin.so.7'; dlerror: libnvinfer_plugin.so.7: cannot \
open shared object file: No such file or directory; LD_LIBRARY_PATH: /usr/local/cuda/lib64
I gpu_device.cc:1613] Created device /device:GPU:0 with 9000 MB memory: name: RTX 3080, compute capability: 8.6
I cuda_dnn.cc:428] Loaded cuDNN version 8100""",
    "torch's report": """PyTorch version: 2.5.1+cu124
Is CUDA available: True
CUDA runtime version: Could not collect
GPU models and configuration: GPU 0: NVIDIA GeForce RTX 4090
Nvidia driver version: 550.120
cuDNN version: Could not collect
ROCM used to build PyTorch: N/A""",
    "lightning": "GPU available: True (cuda), used: True\nTPU available: False, using: 0 TPU cores\n"
    "LOCAL_RANK: 0 - CUDA_VISIBLE_DEVICES: [0]",
    "jax": "Unable to initialize backend 'rocm': NOT_FOUND: Could not find registered platform with name: \"rocm\". "
    "Available platform names are: CUDA\n[CudaDevice(id=0)]",
    "theano": "Using gpu device 0: GeForce GT 650M (CNMeM is disabled, cuDNN not available)\nUsed the gpu",
    "onnxruntime": "['TensorrtExecutionProvider', 'CUDAExecutionProvider', 'CPUExecutionProvider']",
    "llama.cpp": """ggml_cuda_init: found 1 CUDA devices:
  Device 0: NVIDIA GeForce RTX 3060, compute capability 8.6, VMM: yes
load_tensors: offloaded 33/33 layers to GPU
system_info: AVX = 1 | AVX2 = 1 | AVX512 = 0""",
    "vllm": "Automatically detected platform cuda.\nUsing Flash Attention backend.\nCUDA graphs can take additional "
    "memory. If you are running out of memory, consider decreasing `gpu_memory_utilization`.",
    "nccl": """NCCL INFO cudaDriverVersion 12040
NCCL INFO Failed to open libibverbs.so[.1]
NCCL INFO TUNER/Plugin: Plugin load returned 2 : libnccl-tuner.so: cannot open shared object file
NCCL INFO Channel 00 : 0[0] -> 1[1] via SHM/direct/direct
NCCL INFO comm 0x55 rank 0 nranks 2 cudaDev 0 - Init COMPLETE""",
    "deepspeed's report": """[WARNING] async_io requires the dev libaio .so object and headers but these were not found.
fused_adam ............. [NO] ....... [OKAY]
torch cuda version ............... 12.1
nvcc version ..................... 12.2""",
    "dmesg": """secureboot: Secure boot disabled
nvidia: loading out-of-tree module taints kernel.
NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.120
nvidia-uvm: Loaded the UVM driver, major device number 510.""",
    "lspci": "01:00.0 VGA compatible controller: NVIDIA Corporation GA104\n\tKernel driver in use: nvidia\n"
    "\tKernel modules: nvidiafb, nouveau, nvidia_drm, nvidia",
    "deviceQuery": "Detected 1 CUDA Capable device(s)\nCUDA Driver Version / Runtime Version 12.4 / 12.2\n"
    "Compute Mode:\n< Default (multiple host threads can use ::cudaSetDevice() with device) >\nResult = PASS",
    "pip": "Collecting nvidia-cudnn-cu12==9.1.0.70 (from torch)\nRequirement already satisfied: numpy<2\n"
    "Successfully installed nvidia-cudnn-cu12-9.1.0.70 torch-2.5.1 torchvision-0.20.1 triton-3.1.0",
    "cmake": """-- The CUDA compiler identification is NVIDIA 12.4.131
-- Found CUDAToolkit: /usr/local/cuda/include (found version "12.4.131")
-- Could NOT find NCCL (missing: NCCL_INCLUDE_DIR NCCL_LIBRARY)
-- Looking for execinfo.h - not found
-- Configuring done
[100%] Built target trainer""",
    "extension": """Using /home/me/.cache/torch_extensions/py311_cu121 as PyTorch extensions root...
[1/2] /usr/local/cuda/bin/nvcc -allow-unsupported-compiler -gencode=arch=compute_89,code=sm_89 -c ops.cu
Loading extension module ops...""",
    "configure and bazel": """You have bazel 0.21.0 installed.
Do you wish to build TensorFlow with ROCm support? [y/N]: No ROCm support will be enabled for TensorFlow.
Please note that each additional compute capability significantly increases your build time and binary size, and that \
TensorFlow only supports compute capabilities >= 3.5 [Default is: 6.1]:
INFO: Build completed successfully, 9000 total actions""",
    "source in a traceback": """    device = "cuda" if torch.cuda.is_available() else "cpu"
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    torch.cuda.empty_cache()""",
}


@pytest.mark.parametrize("name", ORDINARY_FAILURES)
def test_an_ordinary_failure_is_no_fault_of_the_set_up(name):
    assert faults(ORDINARY_FAILURES[name]) == []


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_log_has_no_fault(name):
    assert faults(HEALTHY[name]) == []


def test_healthy_logs_do_not_add_up_to_a_fault():
    assert faults("\n".join(HEALTHY.values())) == []


def test_a_handler_in_a_notebooks_traceback_is_no_fault():
    assert faults("----> 2     loss = step(batch)\n      3 except torch.cuda.OutOfMemoryError:\nKeyError: 'x'") == []
