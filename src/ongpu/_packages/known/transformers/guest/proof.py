"""A tiny language model with random weights, against the same model on the CPU. Nothing is downloaded."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import torch
    import transformers

    trial.imported(transformers)
    device = trial.load("torch").choose_device(trial, torch)
    trial.report(step="the making of a model")
    # Larger weights than the default's make a wrong layer show in the result.
    sizes = {"vocab_size": 64, "n_positions": 16, "n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.2}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(bos_token_id=0, eos_token_id=0, **sizes)).eval()

    def logits(tokens, device=device):
        # type: (Any, str) -> tuple[Any, bool]
        with torch.no_grad():
            result = model.to(device)(torch.tensor(tokens, device=device))[0]
        return result.cpu(), result.is_cuda

    tokens = torch.randint(1, 64, (2, 16)).tolist()
    trial.check("language model", logits, [tokens], logits(tokens, "cpu")[0].tolist(), 0.05)  # TF32 may be on.
