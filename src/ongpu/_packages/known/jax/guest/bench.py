"""JAX, compiled. It has no events, so the host's clock runs until the last result is ready."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def sides(trial, jax, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    def compiled(operation, _arrays):
        # type: (str, Any) -> Any
        return jax.jit(getattr(jax.numpy, operation))

    __import__("jax.numpy")
    gpu = side(trial, base, compiled, None) if trial.load("jax").choose_device(trial) else None
    try:
        return side(trial, base, compiled, jax.devices("cpu")[0]), gpu
    except RuntimeError:  # JAX_PLATFORMS leaves the CPU out.
        return base(), gpu


def side(trial, base, compiled, cpu):
    # type: (Trial, Any, Any, Any) -> Any
    """For the device `cpu`, or with None for the default one. `compiled(operation, arrays)` gives a JAX function."""
    import jax
    import numpy

    is_on_gpu = trial.load("jax").is_on_gpu

    class Jax(base):  # type: ignore[misc]
        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            function, inputs = compiled(operation, arrays), [jax.device_put(array, cpu) for array in arrays]
            if cpu:  # Only a GPU is sure to finish its work in order.
                return lambda: function(*inputs).block_until_ready()
            return lambda: function(*inputs)

        def wait(self, result):
            # type: (Any) -> None
            result.block_until_ready()

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            result = run()
            return numpy.asarray(result), is_on_gpu(result)

    return Jax()
