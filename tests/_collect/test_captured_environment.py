"""A real H200's environment. Its JAX has no nvcc wheel, and takes ptxas from the toolkit."""

import pytest
from support.cli import ongpu
from support.places import TESTS

from ongpu._collect.machines import load_machines
from ongpu._collect.snapshot import load_snapshot
from ongpu._jobs.plan import make_plan
from ongpu._model.plan import Request
from ongpu._resolve.inheriting import without_needless_wheels

SNAPSHOT = TESTS / "fixtures" / "machines/h200-environment.json"


def test_doctor_says_from_the_file_what_computing_showed_there():
    result = ongpu("doctor", "torch", "jax", "cupy", "onnxruntime", "--machine", SNAPSHOT, "--json")
    verdicts = {one["name"]: one["verdict"] for one in result.json["frameworks"]}
    assert verdicts == {"torch": "gpu", "jax": "gpu", "cupy": "gpu", "onnxruntime": "cpu"}
    assert result.causes == ["cpu-only-build"]


def lose_ptxas(jax):
    jax.tools[0].path = None


def lose_cufft(jax):
    next(one for one in jax.libraries if "cufft" in one.name).path = None


@pytest.mark.parametrize(
    ("specs", "change", "wants_nvcc"),
    [
        (["pytensor"], None, False),
        (["pytensor"], lose_ptxas, True),
        (["pytensor"], lose_cufft, True),
        (["jax>=0.12"], None, True),
    ],
)
def test_only_a_whole_inherited_framework_goes_without_nvidias_wheels(specs, change, wants_nvcc):
    base = load_snapshot(SNAPSHOT).environment.value
    machines = load_machines([SNAPSHOT], (), None, None)
    plan = make_plan(Request(requirements=specs), machines, python="3.12", installed=base)
    if change:
        change(next(one for one in base.installations if one.name == "jax"))
    requirements = without_needless_wheels(plan, base).requirements
    assert any("nvcc" in line for line in requirements) == wants_nvcc
    assert any("cudnn" in line for line in requirements)
    assert {row.framework for row in plan.passed_over} <= {*plan.frameworks, *(one.name for one in plan.packages)}
