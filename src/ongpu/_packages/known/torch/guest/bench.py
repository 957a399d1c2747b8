"""PyTorch, timed with its CUDA events. It needs no NumPy."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def sides(trial, torch, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    class Cpu(base):  # type: ignore[misc]
        device = "cpu"

        def uniform(self, shape):
            # type: (Any) -> Any
            return torch.rand(*shape, dtype=torch.float32, device="cpu") * 2 - 1

        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            function, tensors = getattr(torch, operation), [array.to(self.device) for array in arrays]
            return lambda: function(*tensors)

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            result = run()
            return result.cpu(), result.is_cuda

    class Gpu(Cpu):
        device, timer = "cuda", "CUDA events"

        def seconds(self, run, repeats):
            # type: (Any, int) -> float
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            start.record()
            for _ in range(repeats):
                run()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1000

    return Cpu(), Gpu() if trial.load("torch").choose_device(trial, torch) == "cuda" else None
