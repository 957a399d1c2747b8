"""nvcc, host compilers, headers and caches, on made-up environments."""

import msgspec
import pytest
from support.snapshots import healthy

from ongpu._diagnose.case import Case
from ongpu._diagnose.cause import causes_in
from ongpu._model.environment import Environment
from ongpu._model.fact import present
from ongpu._model.snapshot import Compiler, InstalledToolkit
from ongpu._model.step import SetAside

CUDA_12, CUDA_13 = ("/opt/cuda-12.6", "12.6"), ("/opt/cuda-13.0", "13.0")
BUILDS = {"caches": [{"path": "/cache/torch_extensions", "entries": 1}]}


def findings(name="torch", toolkits=(), gccs=("12.2.0",), variables=None, capability="8.9", os="linux", **installation):
    """The first toolkit is on PATH, and the first gcc is the default."""
    snapshot = healthy(capability=capability, variables={"PATH": "/usr/bin", **(variables or {})})
    snapshot.system.os = os
    snapshot.toolkits = present(
        [InstalledToolkit(path=p, version=v, has_nvcc=True, on_path=not at) for at, (p, v) in enumerate(toolkits)]
    )
    names = [f"gcc-{version.split('.')[0]}" if at else "gcc" for at, version in enumerate(gccs)]
    snapshot.compilers = present(
        [Compiler(name=one, path=f"/usr/bin/{one}", version=version) for one, version in zip(names, gccs, strict=True)]
    )
    package = {"name": name, "version": "1.0", "site": "/env"}
    installed = {"name": name, "package": package, "has_gpu_code": True, "cuda": "12.6", **installation}
    places = dict.fromkeys(("executable", "prefix", "base_prefix", "site"), "/env")
    environment = {**places, "python": "3.12.1", "kind": "venv", "installations": [installed]}
    snapshot.environment = present(msgspec.convert(environment, Environment))
    return [finding for cause in causes_in("compiling") for finding in cause.check(Case(snapshot=snapshot))]


@pytest.mark.parametrize("toolkits", [[], [CUDA_13], [("/opt/cuda-10.0", "10.0")]])
def test_beside_wheels_no_toolkit_matters(toolkits):
    assert findings(toolkits=toolkits) == []


def test_another_minor_release_serves():
    assert findings(toolkits=[("/opt/cuda-12.8", "12.8")], **BUILDS) == []


@pytest.mark.parametrize(
    ("cause", "machine"),
    [
        ("nvcc-missing", {"toolkits": [CUDA_12], "variables": {"CUDA_HOME": "/gone"}}),
        ("toolkit-version-mismatch", {"toolkits": [CUDA_13, CUDA_12]}),
        ("arch-unsupported-by-nvcc", {"toolkits": [CUDA_12, ("/opt/cuda-12.8", "12.8")], "capability": "12.0"}),
        ("host-compiler-unsupported", {"toolkits": [CUDA_12], "gccs": ["14.2.0", "12.2.0", "13.3.0"]}),
    ],
)
def test_the_fix_removes_the_finding(cause, machine):
    (finding,) = findings(**machine, **BUILDS)
    assert (finding.cause, finding.severity, finding.frameworks) == (cause, "warning", ["torch"])
    (step,) = finding.fix
    assert findings(**machine | {"variables": step.env}, **BUILDS) == []


@pytest.mark.parametrize(
    ("name", "tool", "cause", "severity", "words"),
    [
        ("theano", {"name": "nvcc"}, "nvcc-missing", "error", "CUDA_HOME"),
        ("theano", {"name": "c++"}, "host-compiler-unsupported", "error", "apt-get install build-essential"),
        ("triton", {"name": "cc", "need": "some"}, "host-compiler-unsupported", "warning", "build-essential"),
        ("triton", {"name": "Python.h", "need": "some"}, "header-missing", "warning", "install python3.12-dev"),
    ],
)
def test_a_tool_that_is_needed_at_run_time(name, tool, cause, severity, words):
    (finding,) = findings(name, tools=[tool])
    assert (finding.cause, finding.severity) == (cause, severity)
    assert words in repr(finding.fix)
    assert findings(name, tools=[tool | {"path": "/usr/bin/tool"}]) == []


def test_a_stale_cache_is_set_aside():
    cache = {"path": "/cache/compiledir_x", "entries": 3}
    (finding,) = findings("theano", caches=[cache | {"stale": ["it needs libcudart.so.6.5"]}])
    assert [step.action for step in finding.fix] == [SetAside(path=cache["path"])]
    assert findings("theano", caches=[cache]) == []


def theano(bindir="", cxxflags="", **machine):
    where = {"origin": "file", "source": "/home/me/.theanorc"}
    settings = [
        {"name": "compiler_bindir", "section": "nvcc", "value": bindir, **where},
        {"name": "cxxflags", "section": "gcc", "value": cxxflags, **where},
    ]
    nvcc = {"name": "nvcc", "path": "/opt/cuda/bin/nvcc", "version": "8.0"}
    found = findings("theano", cuda=None, capability="3.0", tools=[nvcc], settings=settings, **machine)
    return [step.action.sections for finding in found for step in finding.fix]


def test_theano_is_given_a_gcc_that_nvcc_accepts():
    gccs = ("9.4.0", "5.3.1")
    assert theano(gccs=gccs) == theano("/usr/bin", gccs=gccs) == [{"nvcc": {"compiler_bindir": "/usr/bin/gcc-5"}}]
    assert theano("/usr/bin/gcc-5", gccs=gccs) == []


def test_theano_on_a_mac_is_given_clang_and_a_cpu():
    mended = [{"nvcc": {"compiler_bindir": "/usr/bin/clang"}}, {"gcc": {"cxxflags": "-O2 -march=corei7"}}]
    assert theano(cxxflags="-O2", os="macos", gccs=()) == mended
    assert theano("/usr/bin/clang", "-march=corei7", os="macos", gccs=()) == []
