"""Which compilers `up` wants for made-up packages, and how it names them. test_run_time_real.py compiles."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.cli import ongpu
from support.environments import FAKE_TORCH
from support.stacks import empty_environment, plain, torch
from support.standin import adding_env
from support.upping import site, up

A100 = ("--gpu", "a100", "--driver", "580")


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)
    monkeypatch.setenv("ONGPU_DATA_DIR", str(tmp_path / "data"))
    for name in ("CC", "CXX", "CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    Path("bin").mkdir()


def program(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("#!/bin/sh\necho 'g++ (GCC) 11.4.0'\n")
    Path(path).chmod(0o755)
    return os.path.abspath(path)


def triton():
    plain("triton", "3.99.0", files={"triton/__init__.py": "", "triton/backends/nvidia/bin/ptxas": ""})


def warnings(result):
    return [finding["summary"] for finding in result.json["findings"] if finding["severity"] == "warning"]


@pytest.mark.parametrize(("variables", "is_wanted"), [({}, True), ({"CC": "/opt/mine/cc"}, False)])
def test_a_package_that_requires_triton_wants_a_compiler_unless_the_user_names_one(variables, is_wanted):
    triton(), plain("fused", "1.0", requires=["triton"])
    result = up("fused", target=A100, env={"PATH": os.path.abspath("bin"), **variables})
    assert (result.code, any("could not be supplied" in line for line in warnings(result))) == (0, is_wanted)
    assert json.loads(Path("ongpu.lock").read_text()).get("compilers") is None


def test_a_known_package_wants_the_compilers_of_its_engines():
    triton(), torch("2.99.0"), plain("unsloth", "2099.1", requires=["torch", "triton"])
    result = up("unsloth", target=A100, env={"PATH": os.path.abspath("bin")})
    assert warnings(result) == ["The compilers that triton may run could not be supplied"]


def test_nothing_is_fetched_for_the_triton_that_came_with_torch_but_the_lack_is_said():
    triton(), torch("2.99.0", requires=["triton"], code=FAKE_TORCH)
    result = up("torch", target=(), env={**adding_env(gpu="A100", capability="8.0"), "PATH": os.path.abspath("bin")})
    assert (result.code, warnings(result)) == (0, ["torch.compile will not work: this machine has no C compiler"])
    assert [proof["framework"] for proof in result.json["proofs"]] == ["driver", "torch"]


def test_a_toolkit_and_a_gcc_that_fit_are_named_for_plain_python_unless_the_user_names_others():
    torch("2.99.0"), plain("ninja", "1.0"), plain("deepspeed", "0.99.0", requires=["torch", "ninja"])
    program("cuda/bin/nvcc"), program("bin/g++-11"), program("bin/gcc-11")
    Path("cuda/version.txt").write_text("CUDA Version 12.6.1")
    path = f"{os.path.abspath('bin')}:{os.path.abspath('cuda/bin')}"
    result = up("deepspeed", target=A100, env={"PATH": path})
    assert (result.code, warnings(result)) == (0, [])

    def seen(**variables):
        code = "import os, torch; print(os.environ.get('CUDA_HOME'), os.environ['CC'], os.environ['PATH'])"
        return (
            subprocess.check_output([".venv/bin/python", "-c", code], env={"PATH": "/a", **variables}).decode().split()
        )

    assert seen() == [os.path.abspath("cuda"), os.path.abspath("bin/gcc-11"), f"/a:{site().resolve().parents[2]}/bin"]
    assert seen(CUDA_PATH="/mine", CC="cc")[:2] == ["None", "cc"]
    diagnosis = ongpu("doctor", "--json", env={**adding_env(gpu="A100", capability="8.0"), "PATH": "/a"})
    assert diagnosis.causes == []
