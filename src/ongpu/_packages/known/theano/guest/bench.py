"""Theano, on the device that its flags choose: through libgpuarray (cuda) or its older back end (gpu)."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def sides(trial, theano, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    import numpy
    import theano.tensor as tt

    operations = {"exp": tt.exp, "matmul": tt.dot}
    proof = trial.load("theano")
    has_gpuarray = str(theano.config.device).startswith("cuda")

    class Cpu(base):  # type: ignore[misc]
        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            symbols = [tt.TensorType("float32", (False,) * array.ndim)() for array in arrays]
            mode = theano.compile.get_default_mode().excluding("gpu", "gpuarray")
            function = theano.function(symbols, operations[operation](*symbols), mode=mode)
            return lambda: function(*arrays)

    class Gpu(base):  # type: ignore[misc]
        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            output = operations[operation](*[theano.shared(array) for array in arrays])
            kept = output.transfer(None) if has_gpuarray else theano.sandbox.cuda.basic_ops.gpu_from_host(output)
            return theano.function([], kept)

        def wait(self, result):
            # type: (Any) -> None
            if has_gpuarray:
                result.sync()
            else:
                theano.sandbox.cuda.cuda_ndarray.cuda_ndarray.synchronize()

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            return numpy.asarray(run()), proof.is_on_gpu(run, ("Elemwise", "Dot", "Gemm"))

    return Cpu(), Gpu() if proof.choose_device(trial, theano) else None
