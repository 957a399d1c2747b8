"""The kernels of bitsandbytes: a round trip through 8 bits, and a product with 4-bit weights."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import bitsandbytes
    import torch

    trial.imported(bitsandbytes)
    device = trial.load("torch").choose_device(trial, torch)
    functional = bitsandbytes.functional

    def round_trip(values):
        # type: (Any) -> tuple[Any, bool]
        packed, state = functional.quantize_blockwise(torch.tensor(values, device=device))
        result = functional.dequantize_blockwise(packed, state)
        return result.cpu(), result.is_cuda

    def product(rows, weights):
        # type: (Any, Any) -> tuple[Any, bool]
        packed, state = functional.quantize_4bit(torch.tensor(weights, device=device), blocksize=64, quant_type="nf4")
        result = bitsandbytes.matmul_4bit(torch.tensor(rows, device=device), packed.t(), quant_state=state)
        return result.cpu(), result.is_cuda

    values = (torch.rand(4096, device="cpu") * 2 - 1).tolist()
    trial.check("8-bit quantization", round_trip, [values], values, 0.02)
    # Four bits hold -1, 0 and 1 exactly. A single row goes through the fused kernel.
    weights = torch.randint(-1, 2, (64, 128), device="cpu").float()
    rows = torch.randint(-2, 3, (1, 128), device="cpu") / 2.0
    expected = rows.mm(weights.t()).tolist()
    trial.check("4-bit matrix product", product, [rows.tolist(), weights.tolist()], expected, 0.01)
