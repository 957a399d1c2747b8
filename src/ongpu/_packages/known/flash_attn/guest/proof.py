"""FlashAttention's kernel, against attention as plain Python works it out."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import torch  # isort: skip - it loads the libraries that flash_attn's own need
    import flash_attn

    trial.imported(flash_attn)
    device = trial.load("torch").choose_device(trial, torch)

    def compute(*inputs):
        # type: (Any) -> tuple[Any, bool]
        batches = [torch.tensor([values], dtype=torch.float16, device=device) for values in inputs]
        result = flash_attn.flash_attn_func(*batches)
        return result.cpu(), result.is_cuda

    trial.attention(compute)
