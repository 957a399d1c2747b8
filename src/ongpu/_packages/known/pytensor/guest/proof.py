"""PyTensor, in the mode that the environment gives it. Only its JAX mode reaches a GPU."""

import os
from functools import partial

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import numpy
    import pytensor
    import pytensor.tensor as pt

    trial.imported(pytensor)
    jax_proof = trial.load("jax")
    on_gpu = choose_device(trial, pytensor)

    def compute(operation, *inputs):
        # type: (Any, Any) -> tuple[Any, bool]
        arrays = [numpy.array(values, dtype="float32") for values in inputs]
        symbols = [pt.TensorType("float32", array.shape)() for array in arrays]
        function = pytensor.function(symbols, operation(*symbols))
        # Some releases copy the result to NumPy. The compiled JAX function leaves it where it was computed.
        return function(*arrays), on_gpu and jax_proof.is_on_gpu(function.vm.jit_fn(*arrays)[0])

    trial.elementwise(partial(compute, lambda a, b: pt.exp(a) * b + a))
    trial.matrix_product(partial(compute, pt.dot))
    try:
        from pytensor.tensor.signal import convolve1d
    except ImportError:  # Older releases have no convolution that JAX can run.
        return
    trial.signal_convolution(partial(compute, lambda signal, kernel: convolve1d(signal, kernel, mode="valid")))


def choose_device(trial, pytensor):
    # type: (Trial, Any) -> bool
    """Whether its default mode computes on a GPU."""
    if type(pytensor.compile.mode.get_default_mode().linker).__name__ == "JAXLinker":
        return bool(trial.load("jax").choose_device(trial))
    reason = "only its JAX mode uses a GPU, and that is not the mode set for this environment"
    trial.use_cpu(reason, "device-not-selected", _flags_for_jax() if trial.has("jax") else None)
    return False


def _flags_for_jax():
    # type: () -> dict[str, str | None] | None
    """Flags of the user's own override the default that `ongpu up` sets, so then they are what must change."""
    flags = os.environ.get("PYTENSOR_FLAGS")
    if flags is None:
        return None
    kept = [flag for flag in flags.split(",") if flag.partition("=")[0].strip() not in ("", "mode")]
    return {"PYTENSOR_FLAGS": ",".join(kept + ["mode=JAX"])}
