"""Causes that are hard to plant in files, planted in a snapshot's record of the environment."""

import msgspec
import pytest
from support.snapshots import healthy

from ongpu._diagnose.environment import diagnose
from ongpu._model.environment import Environment
from ongpu._model.fact import present
from ongpu._model.snapshot import Cpu

SITE = "/env/lib/site-packages"
CORE = {"name": "core.so", "needed_by": "x", "path": f"{SITE}/core.so", "essential": True, "coverage": {"sass": ["86"]}}


def installed(name="tensorflow", version="2.22.0", libraries=(), **more):
    package = {"name": name, "version": version, "site": SITE}
    built = {"has_gpu_code": True, "cuda": "12.5", "cudnn": "9.3.0", "libraries": [CORE, *libraries]}
    return {"name": name, "package": package, **built, **more}


def machine(*installations, packages=None, kind="venv", **facts):
    listed = [{"name": name, "version": at, "site": SITE, "info": ""} for name, at in (packages or {}).items()]
    environment = {"executable": "/env/bin/python", "python": "3.11.7", "kind": kind, "installations": installations}
    environment |= {"prefix": "/env", "base_prefix": "/usr", "site": SITE, "distributions": listed}
    snapshot = healthy(**facts)
    snapshot.environment = present(msgspec.convert(environment, Environment))
    return snapshot


def library(name, **more):
    return {"name": name, "needed_by": f"{SITE}/core.so", **more}


def setting(name, value, origin="variable", **more):
    return {"settings": [{"name": name, "value": value, "origin": origin, "selects_cpu": True, **more}]}


def part(name, version, **more):
    return {"name": name, "version": version, "site": SITE, **more}


OLD_CUDNN = library("libcudnn.so.9", path="/usr/lib/libcudnn.so.9", found_by="ld.so.cache", version="9.1.0")
OWN_CUDNN = {"path": f"{SITE}/libcudnn.so.9", "found_by": "RUNPATH", "version": "9.10.2", "distribution": "cudnn"}
SHADOWING = OLD_CUDNN | {"found_by": "LD_LIBRARY_PATH", "others": [OWN_CUDNN]}
OLD_CXX = library("libstdc++.so.6", path="/env/lib/libstdc++.so.6", missing_versions=["GLIBCXX_3.4.30"])
STUB = library("libcuda.so.1", path="/env/lib/libcuda.so.1", found_by="RPATH", is_stub=True)
PLUGINS = [part("jaxlib", "0.6.2"), part("jax-cuda12-plugin", "0.5.0")]
OLD_PROTOBUF = {"required_by": "tensorflow", "name": "protobuf", "specifier": ">=6.31", "installed": "4.25.0"}
LIBDEVICE = {"name": "libdevice", "elsewhere": [{"path": "/cuda/nvvm/libdevice/libdevice.10.bc", "found_by": "disk"}]}
ON_PATH = {"variables": {"LD_LIBRARY_PATH": "/usr/lib"}}
THEANO = installed("theano", "1.0.5", **setting("device", "cpu", source="THEANO_FLAGS"))
FLAGS = {"variables": {"THEANO_FLAGS": "device=cpu,floatX=float32"}}

FAULTS = [
    (installed(), {"capability": "5.0"}, "cpu", "gpu-too-old", "ongpu up tensorflow"),
    (installed(cuda="14.0"), {}, "broken", "driver-too-old", "ongpu up tensorflow"),
    (installed(), {"nvml": None}, "cpu", "cuda-library-missing", "NVML"),
    (installed(), {"nvml": {"status": 18}}, "cpu", "driver-version-mismatch", "Restart"),
    (installed(libraries=[OLD_CUDNN]), {}, "broken", "cudnn-version-mismatch", "nvidia-cudnn-cu12==9.3.*"),
    (installed(libraries=[SHADOWING]), ON_PATH, "broken", "cuda-library-conflict", "unset LD_LIBRARY_PATH"),
    (installed(libraries=[library("libcufft.so.11", need="gpu")]), {}, "cpu", "cuda-library-missing", "ongpu up"),
    (installed(libraries=[library("libgomp.so.1")]), {}, "broken", "library-missing", "libgomp.so.1"),
    (installed(libraries=[OLD_CXX]), {"kind": "conda"}, "broken", "system-library-too-old", "libstdcxx-ng"),
    (installed(libraries=[STUB]), {}, "cpu", "driver-stub", "/env/lib/libcuda.so.1"),
    (
        installed(libraries=[library("libcuda.so.1")]),
        {"cuda": None, "libraries": []},
        "broken",
        "driver-missing",
        "apt",
    ),
    (installed(tools=[LIBDEVICE]), {}, "broken", "cuda-tool-missing", "--xla_gpu_cuda_data_dir=/cuda"),
    (installed(unmet=[OLD_PROTOBUF]), {}, "broken", "dependency-mismatch", "protobuf>=6.31"),
    (
        installed(version="1.15.5"),
        {"packages": {"protobuf": "4.21.0"}},
        "broken",
        "dependency-mismatch",
        "protobuf<3.21",
    ),
    (installed(version="2.14.0"), {"packages": {"numpy": "2.0.0"}}, "broken", "dependency-mismatch", "numpy<2"),
    (
        installed(wrong_python="cp310"),
        {"packages": {"tensorflow": "2.22.0"}},
        "broken",
        "python-unsupported",
        "reinstall",
    ),
    (installed(unknown={"core.so": "permission denied"}), {}, "unknown", "could-not-check", "ongpu verify"),
    (
        installed(has_gpu_code=False),
        {"kind": "system"},
        "cpu",
        "cpu-only-build",
        "-m pip install 'tensorflow[and-cuda]==",
    ),
    (
        installed("jax", "0.6.2", **setting("JAX_PLATFORMS", "cpu")),
        {},
        "cpu",
        "device-not-selected",
        "unset JAX_PLATFORMS",
    ),
    (installed("jax", "0.6.2", parts=PLUGINS), {}, "broken", "companion-mismatch", "jax-cuda12-plugin==0.6.2"),
    (THEANO, FLAGS, "cpu", "device-not-selected", "THEANO_FLAGS=floatX=float32,device=cuda"),
    (
        installed("cupy", "14.0.0", cuda="13.0", libraries=[]),
        {"capability": "6.1"},
        "broken",
        "gpu-too-old",
        "ongpu up cupy",
    ),
]


@pytest.mark.parametrize(("installation", "around", "verdict", "cause", "fix"), FAULTS)
def test_a_planted_fault(installation, around, verdict, cause, fix):
    diagnosis = diagnose(machine(installation, **around))
    assert (diagnosis.ok, diagnosis.frameworks[0].verdict) == (False, verdict)
    (finding,) = diagnosis.findings
    assert (finding.cause, finding.severity) == (cause, "error")
    assert fix in " ".join(f"{step.reason} {step.command}" for step in finding.fix)


@pytest.mark.parametrize(
    ("installation", "around"),
    [
        (installed(), {"os": "wsl", "device_nodes": [], "pci": []}),
        (installed("torch", "2.7.1"), {"nvml": None}),
        (installed(libraries=[OLD_CUDNN | {"version": "9.12.0"}]), {}),
        (installed(libraries=[SHADOWING | {"version": "9.12.0"}]), ON_PATH),
        (installed(unmet=[{"required_by": "tensorflow", "name": "nvidia-cudnn-cu12"}]), {}),
        (installed(), {"packages": {"numpy": "2.3.0", "protobuf": "6.33.0"}}),
    ],
)
def test_no_false_alarm(installation, around):
    diagnosis = diagnose(machine(installation, **around))
    assert (diagnosis.ok, diagnosis.frameworks[0].verdict, diagnosis.findings) == (True, "gpu", [])


def test_what_only_this_machines_glibc_lacks_is_no_fault_on_another():
    libc = library("libc.so.6", path="/lib/libc.so.6", found_by="ld.so.cache", missing_versions=["GLIBC_2.38"])
    assert [diagnose(machine(installed(libraries=[libc]), glibc=at)).ok for at in ("2.36", "2.39")] == [False, True]


@pytest.mark.parametrize(("platform", "ok"), [("linux-x86_64", True), ("linux-aarch64", False)])
def test_an_environment_serves_only_its_own_platform(platform, ok):
    snapshot = machine(installed() | {"libraries": [CORE | {"distribution": "tensorflow"}]})
    snapshot.environment.value.platform = platform
    assert [one.cause for one in diagnose(snapshot).findings] == ([] if ok else ["python-unsupported"])


def test_without_a_gpu_no_step_would_be_refused():
    cpu_build = installed("torch", "2.7.1", has_gpu_code=False)
    findings = diagnose(machine(cpu_build, gpus=[], pci=[], cuda=None, nvml=None), ["torch", "jax", "cupy"]).findings
    automatic = [
        step.argv for finding in findings for step in finding.fix if step.argv[:1] == ["ongpu"] and not step.manual
    ]
    assert automatic == [["ongpu", "up", "jax", "--env", "/env", "--or-cpu"]]


@pytest.mark.parametrize(("driver", "causes"), [("12.4", ["driver-too-old"]), ("12.5", ["jit-only"])])
def test_tensorflow_reaches_hopper_only_through_the_drivers_compiler(driver, causes):
    core = CORE | {"coverage": {"sass": ["60", "70", "80", "89"], "ptx": ["90"], "ptx_version": "8.5"}}
    answer = {"status": 0, "version": driver, "devices": [{"name": "H100", "capability": "9.0"}]}
    diagnosis = diagnose(machine(installed() | {"libraries": [core]}, capability="9.0", cuda=answer))
    assert ([one.cause for one in diagnosis.findings], diagnosis.ok) == (causes, causes == ["jit-only"])


def test_a_processor_without_avx():
    snapshot = machine(installed(cpu_needs=["avx"]))
    snapshot.system.cpu = present(Cpu(cores=2, features=["sse4_2"]))
    assert [finding.cause for finding in diagnose(snapshot).findings] == ["cpu-instructions-missing"]


def test_what_runs_on_another_framework_shares_its_fate():
    pytensor = installed("pytensor", "3.4.1", runs_on="jax")
    diagnosis = diagnose(machine(pytensor, installed("jax", "0.6.2", has_gpu_code=False)), ["pytensor"])
    assert {one.name: one.verdict for one in diagnosis.frameworks} == {"jax": "cpu", "pytensor": "cpu"}
    assert [finding.cause for finding in diagnosis.findings] == ["cpu-only-build"]


@pytest.mark.parametrize("snapshot", [healthy(), machine(packages={"torch": "2.7.1"})])
def test_a_framework_that_was_not_read_is_not_fine(snapshot):
    diagnosis = diagnose(snapshot, ["torch"])
    assert (diagnosis.ok, diagnosis.frameworks[0].verdict) == (False, "unknown")
    assert diagnosis.unchecked


def test_text_from_a_snapshot_stays_out_of_commands():
    odd = OLD_PROTOBUF | {"name": "--index-url=x"}
    diagnosis = diagnose(machine(installed(unmet=[odd], **setting("A; touch b", "cpu"))))
    assert len(diagnosis.findings) == 2
    assert not any(step.command for finding in diagnosis.findings for step in finding.fix)


@pytest.mark.parametrize(("version", "ok"), [("12.1.105", False), ("12.6.85", True)])
def test_a_shadowing_nvjitlink_breaks_only_a_build_for_a_later_cuda(version, ok):
    cusparse = library("libcusparse.so.12", path=f"{SITE}/libcusparse.so.12", distribution="nvidia-cusparse-cu12")
    own = OWN_CUDNN | {"path": f"{SITE}/libnvJitLink.so.12", "version": "12.9.86"}
    other = {"path": "/usr/lib/libnvJitLink.so.12", "found_by": "LD_LIBRARY_PATH", "version": version, "others": [own]}
    nvjitlink = library("libnvJitLink.so.12", **other) | {"needed_by": cusparse["path"]}
    assert diagnose(machine(installed("torch", "2.5.1", [cusparse, nvjitlink]))).ok is ok


def test_metadata_tells_the_cudnn_of_a_build_that_records_only_a_major():
    snapshot = machine(installed(cudnn="9", libraries=[OLD_CUDNN]), packages={"tensorflow": "2.22.0"})
    assert diagnose(snapshot).ok
    snapshot.environment.value.distributions[0].requires = ['nvidia-cudnn-cu12<10.0,>=9.3.0.75; extra == "and-cuda"']
    assert [finding.cause for finding in diagnose(snapshot).findings] == ["cudnn-version-mismatch"]
