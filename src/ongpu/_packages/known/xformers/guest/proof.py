"""The attention that xFormers chooses for this GPU, against attention as plain Python works it out."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import torch
    import xformers.ops

    trial.imported(xformers)
    device = trial.load("torch").choose_device(trial, torch)

    def compute(*inputs):
        # type: (Any) -> tuple[Any, bool]
        batches = [torch.tensor([values], dtype=torch.float16, device=device) for values in inputs]
        result = xformers.ops.memory_efficient_attention(*batches)
        return result.cpu(), result.is_cuda

    trial.attention(compute)
