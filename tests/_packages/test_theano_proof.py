"""How the proof reads Theano's compiled graphs. The operations are named as Theano prints them."""

from types import SimpleNamespace as Thing

import pytest

from ongpu._packages.known.theano.guest.proof import is_on_gpu


def function(steps):
    def node(step):
        name, _, dtype = step.partition(":")
        return Thing(op=type(name, (), {})(), outputs=[Thing(type=Thing(dtype=dtype or "float32"))])

    return Thing(maker=Thing(fgraph=Thing(toposort=lambda: list(map(node, steps.split())))))


@pytest.mark.parametrize(
    ("steps", "kinds", "on_gpu"),
    [
        ("GpuElemwise HostFromGpu", ("Elemwise",), True),
        ("Elemwise:int64 GpuElemwise HostFromGpu", ("Elemwise",), True),
        ("Elemwise", ("Elemwise",), False),
        ("HostFromGpu Dot22 GpuFromHost", ("Dot", "Gemm"), False),
        ("GpuContiguous HostFromGpu CorrMM", ("Conv", "Corr"), False),
        ("HostFromGpu", ("Elemwise",), False),
    ],
)
def test_only_the_working_operation_counts(steps, kinds, on_gpu):
    assert is_on_gpu(function(steps), kinds) is on_gpu
