"""CuPy. Its elementwise kernels are compiled as it runs, so this proves NVRTC too."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import cupy

    trial.imported(cupy)
    trial.use_gpu()

    def on_device(operation):
        # type: (Any) -> Any
        def compute(*inputs):
            # type: (Any) -> tuple[Any, bool]
            result = operation(*[cupy.array(values, dtype="float32") for values in inputs])
            return result.get(), result.device.id >= 0

        return compute

    trial.elementwise(on_device(lambda a, b: cupy.exp(a) * b + a))
    trial.matrix_product(on_device(cupy.matmul))
    if hasattr(cupy, "convolve"):  # From 8.0.
        trial.signal_convolution(on_device(lambda signal, kernel: cupy.convolve(signal, kernel, "valid")))
