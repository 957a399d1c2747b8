"""PyTensor: its usual mode on the CPU, against its JAX mode with the inputs left on the GPU."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def sides(trial, pytensor, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    import pytensor.tensor as pt

    def compiled(operation, arrays, mode):
        # type: (str, Any, Any) -> Any
        symbols = [pt.TensorType("float32", (None,) * array.ndim)() for array in arrays]
        return pytensor.function(symbols, (pt.exp if operation == "exp" else pt.dot)(*symbols), mode=mode)

    def through_jax(operation, arrays):
        # type: (str, Any) -> Any
        function = compiled(operation, arrays, None).vm.jit_fn  # The function itself copies through NumPy.
        return lambda *inputs: function(*inputs)[0]

    class Cpu(base):  # type: ignore[misc]
        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            function = compiled(operation, arrays, "FAST_RUN")
            return lambda: function(*arrays)

    on_gpu = trial.load("pytensor").choose_device(trial, pytensor)
    return Cpu(), trial.load("jax", "bench").side(trial, base, through_jax, None) if on_gpu else None
