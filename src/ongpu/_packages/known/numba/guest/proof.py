"""Numba: kernels compiled with numba.cuda."""

import math

import numba
import numpy
from numba import cuda  # Kernels must find it among their globals.

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    trial.imported(numba)
    simulated = bool(numba.config.ENABLE_CUDASIM)
    if simulated:
        trial.use_cpu("its CUDA simulator is turned on", "device-not-selected", {"NUMBA_ENABLE_CUDASIM": None})
    else:
        trial.use_gpu()

    def elementwise(a, b, out):
        # type: (Any, Any, Any) -> None
        for i in range(cuda.grid(1), out.shape[0], cuda.gridsize(1)):
            out[i] = math.exp(a[i]) * b[i] + a[i]

    def product(a, b, out):
        # type: (Any, Any, Any) -> None
        for i in range(cuda.grid(1), out.shape[0], cuda.gridsize(1)):
            for j in range(out.shape[1]):
                for k in range(b.shape[0]):
                    out[i, j] += a[i, k] * b[k, j]

    def launch(kernel, a, b, shape):
        # type: (Any, Any, Any, Any) -> tuple[Any, bool]
        arrays = [cuda.to_device(numpy.array(values, dtype="float32")) for values in (a, b, numpy.zeros(shape))]
        cuda.jit(kernel)[2, 16](*arrays)
        return arrays[-1].copy_to_host(), not simulated

    trial.elementwise(lambda a, b: launch(elementwise, a, b, len(a)))
    trial.matrix_product(lambda a, b: launch(product, a, b, (len(a), len(b[0]))))
