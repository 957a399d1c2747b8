"""Unsloth's SwiGLU kernel, which Triton compiles anew, against PyTorch on the CPU."""

import os

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    cache = trial.load("torch.compile").use_empty_caches()
    os.environ["UNSLOTH_COMPILE_LOCATION"] = cache  # Or its import leaves a folder in the working one.
    import torch
    import unsloth.kernels.swiglu

    trial.imported(unsloth)
    device = trial.load("triton").choose_device(trial, torch)

    def compute(*inputs):
        # type: (Any) -> tuple[Any, bool]
        result = unsloth.kernels.swiglu.swiglu_fg_kernel(*[torch.tensor(values, device=device) for values in inputs])
        return result.cpu(), result.is_cuda

    gate, values = torch.randn(2, 1, 16, 64)
    expected = torch.nn.functional.silu(gate) * values
    trial.check("SwiGLU kernel", compute, [gate.tolist(), values.tolist()], expected.tolist())
