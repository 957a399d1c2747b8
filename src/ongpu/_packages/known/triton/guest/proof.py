"""A kernel that Triton compiles anew, with its launcher, against plain Python."""

import os

import triton
import triton.language as tl  # A kernel sees only global names.

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def _exp_multiply_add(a, b, result):
    # type: (Any, Any, Any) -> None
    offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
    x = tl.load(a + offsets)
    tl.store(result + offsets, tl.exp(x) * tl.load(b + offsets) + x)


def prove(trial):
    # type: (Trial) -> None
    trial.imported(triton)
    if not trial.has("torch"):
        trial.pass_over("it launches its kernels through torch, which is not installed")
        return
    trial.load("torch.compile").use_empty_caches()
    import torch

    device = choose_device(trial, torch)
    kernel = triton.jit(_exp_multiply_add)

    def compute(*inputs):
        # type: (Any) -> tuple[Any, bool]
        a, b = [torch.tensor(values, dtype=torch.float32, device=device) for values in inputs]
        result = torch.zeros_like(a)
        kernel[(len(a) // 256,)](a, b, result)
        return result.cpu(), result.is_cuda

    trial.elementwise(compute, "compiled kernel")


def choose_device(trial, torch):
    # type: (Trial, Any) -> Any
    """Its interpreter takes tensors from the GPU too, and computes on the CPU all the same."""
    if os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "y", "yes"):
        trial.use_cpu("TRITON_INTERPRET is set", "device-not-selected", {"TRITON_INTERPRET": None})
        return "cpu"
    return trial.load("torch").choose_device(trial, torch)
