"""A compiled kernel of vLLM's, loaded as its engine loads it. No model is served."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import torch
    import vllm

    trial.imported(vllm)
    device = trial.load("torch").choose_device(trial, torch)
    from vllm.platforms import current_platform

    if device == "cuda" and not current_platform.is_cuda():  # It asks NVML, where torch asks the driver.
        raise RuntimeError("Failed to infer device type: torch sees a GPU, and vLLM does not")
    trial.report(step="the loading of its kernels")
    __import__("vllm._custom_ops")

    def compute(rows):
        # type: (Any) -> tuple[Any, bool]
        values = torch.tensor(rows, dtype=torch.float16, device=device)
        result = values.new_zeros((len(rows), len(rows[0]) // 2))
        torch.ops._C.silu_and_mul(result, values)
        return result.cpu(), result.is_cuda

    trial.gated_activation(compute)
