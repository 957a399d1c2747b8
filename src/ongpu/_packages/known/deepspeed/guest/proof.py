"""DeepSpeed's fused Adam, which it compiles first, against PyTorch's optimizer on the CPU."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    # It runs ninja from PATH, where an activated environment has it.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    # A build that is cut short leaves a lock, on which the user's own job would wait for ever.
    os.environ["TORCH_EXTENSIONS_DIR"] = trial.load("torch.compile").use_empty_caches()
    import deepspeed.ops.adam
    import torch

    trial.imported(deepspeed)
    device = trial.load("torch").choose_device(trial, torch)

    def descend(start, gradients, kind=deepspeed.ops.adam.FusedAdam, device=device):
        # type: (Any, Any, Any, str) -> tuple[Any, bool]
        weights = torch.tensor(start, device=device, requires_grad=True)
        optimizer = kind([weights], lr=0.1, weight_decay=0.1)
        for gradient in gradients:
            weights.grad = torch.tensor(gradient, device=device)
            optimizer.step()
        return weights.detach().cpu(), weights.is_cuda

    start, gradients = torch.randn(1024).tolist(), torch.randn(3, 1024).tolist()
    expected = descend(start, gradients, torch.optim.AdamW, "cpu")[0].tolist()
    trial.check("fused Adam", descend, [start, gradients], expected)
