"""CuPy, timed with its CUDA events, against NumPy."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def sides(trial, cupy, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    class Gpu(base):  # type: ignore[misc]
        timer = "CUDA events"

        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            function, inputs = getattr(cupy, operation), [cupy.asarray(array) for array in arrays]
            return lambda: function(*inputs)

        def seconds(self, run, repeats):
            # type: (Any, int) -> float
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            for _ in range(repeats):
                run()
            end.record()
            end.synchronize()
            return float(cupy.cuda.get_elapsed_time(start, end)) / 1000

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            result = run()
            return result.get(), result.device.id >= 0

    trial.use_gpu()
    return base(), Gpu()
