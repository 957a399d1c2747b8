"""torch.compile. Inductor must write a Triton kernel, build it and its launcher anew, and run it."""

import atexit
import os
import shutil
import tempfile

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial

OLDEST_GPU = (7, 0)


def prove(trial):
    # type: (Trial) -> None
    cache = use_empty_caches()
    import torch

    trial.imported(torch)
    device = trial.load("torch").choose_device(trial, torch)
    reason = reason_not_to_compile(torch, device)
    if reason:
        trial.pass_over(reason)
        return
    import torch._dynamo
    import torch._inductor.metrics

    torch._dynamo.config.suppress_errors = False  # Or it would run the code as it is, once compiling has failed.
    compiled = torch.compile(lambda a, b: torch.exp(a) * b + a, backend="inductor", fullgraph=True)

    def compute(*inputs):
        # type: (Any) -> tuple[Any, bool]
        result = compiled(*[torch.tensor(values, dtype=torch.float32, device=device) for values in inputs])
        if not torch._inductor.metrics.generated_kernel_count:
            trial.disprove("torch.compile ran the code as it is, and compiled no kernel")
        if result.is_cuda and not any(name.endswith(".cubin") for _, _, names in os.walk(cache) for name in names):
            trial.disprove("Triton compiled no kernel for the GPU")
        return result.cpu(), result.is_cuda

    trial.elementwise(compute, "compiled kernel")


def use_empty_caches():
    # type: () -> str
    """A kernel from a cache would hide that there is no compiler."""
    cache = tempfile.mkdtemp(prefix="ongpu-compile-")
    atexit.register(shutil.rmtree, cache, True)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = cache
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # A pool of workers takes longer to start than one kernel.
    return cache


def reason_not_to_compile(torch, device):
    # type: (Any, str) -> str | None
    if not hasattr(torch, "compile"):
        return "it came with torch 2.0"
    for variable in ("TORCH_COMPILE_DISABLE", "TORCHDYNAMO_DISABLE"):
        if os.environ.get(variable) == "1":
            return variable + "=1 turns it off"
    if device == "cuda" and tuple(torch.cuda.get_device_capability(0)) < OLDEST_GPU:
        return "it needs a GPU of capability 7.0 or later"
    try:
        torch.compile(abs, backend="eager")
    except RuntimeError as error:  # An old release refuses a new Python.
        return str(error)
    return None
