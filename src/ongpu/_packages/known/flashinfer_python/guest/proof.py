"""FlashInfer's smallest kernel, which it builds with nvcc as it does those for attention, in far less time."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import flashinfer
    import torch

    trial.imported(flashinfer)
    device = trial.load("torch").choose_device(trial, torch)

    def compute(rows):
        # type: (Any) -> tuple[Any, bool]
        result = flashinfer.silu_and_mul(torch.tensor(rows, dtype=torch.float16, device=device))
        return result.cpu(), result.is_cuda

    trial.gated_activation(compute)
