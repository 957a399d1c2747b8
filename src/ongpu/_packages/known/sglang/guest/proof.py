"""A compiled kernel of SGLang's, from the library that it picks for this GPU. No model is served."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import sglang
    import torch

    trial.imported(sglang)
    device = trial.load("torch").choose_device(trial, torch)
    trial.report(step="the loading of its kernels")
    import sgl_kernel

    def compute(rows):
        # type: (Any) -> tuple[Any, bool]
        result = sgl_kernel.silu_and_mul(torch.tensor(rows, dtype=torch.float16, device=device))
        return result.cpu(), result.is_cuda

    trial.gated_activation(compute)
