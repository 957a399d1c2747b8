"""As much of torch as its proof uses, in plain Python from 2.7 on. FAKE_TORCH names a way to misbehave."""

import atexit
import math
import os
import signal
import sys
import time

__version__ = "9.9"
float16, float32 = "float16", "float32"
FAULT = os.environ.get("FAKE_TORCH", "")


class Namespace:
    def __init__(self, **members):
        self.__dict__.update(members)


class Tensor:
    def __init__(self, values, is_cuda):
        self.values, self.is_cuda = values, is_cuda

    def __add__(self, other):
        return Tensor([x + other.values[i] for i, x in enumerate(self.values)], self.is_cuda)

    def __mul__(self, other):
        return Tensor([x * other.values[i] for i, x in enumerate(self.values)], self.is_cuda)

    def cpu(self):
        return Tensor(self.values, False)

    def tolist(self):
        return self.values


def tensor(values, dtype, device):
    return Tensor(values, device == "cuda")


def exp(a):
    return Tensor([math.exp(x) for x in a.values], a.is_cuda)


def matmul(a, b):
    sys.stderr.write("the last words of torch\n")
    sys.stderr.flush()
    if FAULT == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if FAULT == "hang":
        time.sleep(600)
    if FAULT == "exit":
        sys.exit(0)
    if FAULT == "raise" or (FAULT == "first-gpu-only" and "CUDA_VISIBLE_DEVICES" in os.environ):
        raise RuntimeError("no kernel image is available")
    columns = range(len(b.values[0]))
    rows = [[sum(x * b.values[k][j] for k, x in enumerate(row)) for j in columns] for row in a.values]
    rows[-1][-1] += {"wrong": 0.01, "nan": float("nan")}.get(FAULT, 0)
    return Tensor(rows[:-1] if FAULT == "short" else rows, a.is_cuda and FAULT != "fallback")


def _conv2d(images, filters):
    image = images.values[0]
    places = range(len(image[0]) - 2)
    taps = [(c, i, j) for c in range(len(image)) for i in range(3) for j in range(3)]
    maps = [
        [[sum(weights[c][i][j] * image[c][y + i][x + j] for c, i, j in taps) for x in places] for y in places]
        for weights in filters.values
    ]
    return Tensor([maps], images.is_cuda)


def _has_gpu():
    return "STANDIN_GPUS" in os.environ and os.environ.get("CUDA_VISIBLE_DEVICES", "0").startswith(("0", "GPU-"))


version = Namespace(cuda=None if FAULT == "cpu-build" else "13.0")
cuda = Namespace(is_available=_has_gpu, get_device_name=lambda index: None, init=lambda: None)
nn = Namespace(functional=Namespace(conv2d=_conv2d))

if FAULT == "noise":
    os.write(1, b'\xff\xfe\0\nongpu-proof {"finished\nno line end')
if FAULT == "junk":
    os.write(1, b'\nongpu-proof {"finished": true, "checks": 7}\n')
    os._exit(0)
if FAULT == "crash-at-exit":
    atexit.register(os.abort)
if FAULT == "import":
    raise ImportError("libcudnn.so.9: cannot open shared object file")
