"""Theano, on the device that its flags choose. It falls back to the CPU in silence, so each compiled graph is read."""

import math
import os

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial

EXP_SIZE, EXP_REPEATS = 230400, 1000


def prove(trial):
    # type: (Trial) -> None
    import theano

    trial.imported(theano)
    import numpy
    import theano.tensor as tt
    from theano.tensor.nnet import conv2d

    choose_device(trial, theano)

    def compiled(operation, kinds, repeats=1):
        # type: (Any, tuple[str, ...], int) -> Any
        def compute(*inputs):
            # type: (Any) -> tuple[Any, bool]
            variables = [theano.shared(numpy.array(values, dtype="float32")) for values in inputs]
            function = theano.function([], operation(*variables))
            for _ in range(repeats):
                result = function()
            return numpy.asarray(result), is_on_gpu(function, kinds)

        return compute

    values = numpy.random.uniform(0, 1, EXP_SIZE).tolist()
    trial.check("exp loop", compiled(tt.exp, ("Elemwise",), EXP_REPEATS), [values], [math.exp(x) for x in values])
    trial.matrix_product(compiled(tt.dot, ("Dot", "Gemm")))
    if theano.config.cxx:  # It has no convolution that needs no compiler.
        convolve = compiled(conv2d, ("Conv", "Corr"))
        trial.convolution(lambda images, filters: convolve(images, numpy.array(filters)[:, :, ::-1, ::-1].tolist()))


def is_on_gpu(function, kinds):
    # type: (Any, tuple[str, ...]) -> bool
    """Whether the compiled graph has operations of these kinds, and only the GPU's. Those on shapes do not count."""
    nodes = function.maker.fgraph.toposort()
    names = [type(node.op).__name__ for node in nodes if getattr(node.outputs[0].type, "dtype", "") == "float32"]
    working = [name for name in names if any(kind in name for kind in kinds)]
    return bool(working) and all(name.startswith("Gpu") for name in working)


def choose_device(trial, theano):
    # type: (Trial, Any) -> bool
    """Whether it computes on a GPU: through libgpuarray (device=cuda) or its older back end (device=gpu)."""
    import numpy

    device = str(theano.config.device)
    if not device.startswith(("cuda", "gpu")):
        trial.use_cpu("its device is set to " + device, "device-not-selected", _flags_for_gpu(trial, theano))
        return False
    if isinstance(theano.shared(numpy.zeros(2, "float32")).get_value(return_internal_type=True), numpy.ndarray):
        trial.use_cpu("it could not start the device " + device)  # It only logs that, and carries on.
        return False
    trial.use_gpu()
    return True


def _flags_for_gpu(trial, theano):
    # type: (Trial, Any) -> dict[str, str | None]
    version = theano.__version__
    has_gpuarray = not version.startswith("0.") or (version.startswith("0.9") and trial.has("pygpu"))
    flags = os.environ.get("THEANO_FLAGS", "").split(",")
    kept = [flag for flag in flags if flag.partition("=")[0].strip() not in ("", "device")]
    return {"THEANO_FLAGS": ",".join(kept + ["device=cuda" if has_gpuarray else "device=gpu"])}
