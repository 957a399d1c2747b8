"""The names that people type for a framework, and the names that an index knows."""

import re

from packaging.utils import canonicalize_name

_REAL_NAMES = {
    "onnx-runtime": "onnxruntime",
    "onnx-runtime-gpu": "onnxruntime-gpu",
    "py-tensor": "pytensor",
    "py-torch": "torch",
    "pytorch": "torch",
    "tensor-flow": "tensorflow",
    "tf": "tensorflow",
    "torch-audio": "torchaudio",
    "torch-vision": "torchvision",
}


def real_name(typed: str) -> str:
    """The normalised name of the package that was meant."""
    name = canonicalize_name(typed.strip())
    return _REAL_NAMES.get(name, name)


def leading_name(line: str) -> str:
    """The normalised name that a line of requirements starts with, however malformed the rest is."""
    return canonicalize_name(re.split(r"[^\w.-]", line.strip(), maxsplit=1)[0])
