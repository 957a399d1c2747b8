"""A graph convolution on a random graph, against the same layer on the CPU."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import torch
    import torch_geometric.nn

    trial.imported(torch_geometric)
    device = trial.load("torch").choose_device(trial, torch)
    layer = torch_geometric.nn.GCNConv(16, 8)

    def convolve(features, edges, device=device):
        # type: (Any, Any, str) -> tuple[Any, bool]
        with torch.no_grad():
            result = layer.to(device)(torch.tensor(features, device=device), torch.tensor(edges, device=device))
        return result.cpu(), result.is_cuda

    features, edges = torch.randn(32, 16).tolist(), torch.randint(0, 32, (2, 128)).tolist()
    trial.check("graph convolution", convolve, [features, edges], convolve(features, edges, "cpu")[0].tolist(), 0.01)
