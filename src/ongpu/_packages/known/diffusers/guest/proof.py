"""One pass of a tiny denoising network with random weights, against the same network on the CPU."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import diffusers
    import torch

    trial.imported(diffusers)
    device = trial.load("torch").choose_device(trial, torch)
    trial.report(step="the making of a model")
    model = diffusers.UNet2DModel(
        block_out_channels=(32, 32),
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
    ).eval()

    def denoise(images, device=device):
        # type: (Any, str) -> tuple[Any, bool]
        with torch.no_grad():
            result = model.to(device)(torch.tensor(images, device=device), 10)[0]
        return result.cpu(), result.is_cuda

    images = torch.randn(1, 3, 16, 16).tolist()
    trial.check("denoising network", denoise, [images], denoise(images, "cpu")[0].tolist(), 0.02)  # cuDNN uses TF32.
