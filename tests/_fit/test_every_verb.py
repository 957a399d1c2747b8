"""One table of packages and GPUs gets one answer from every verb. The real nvcc compiles what it can."""

import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.binaries import fatbin, library_bytes
from support.cli import ongpu
from support.stacks import empty_environment, install, library, plain, torch
from support.standin import standin_env
from support.upping import site, up

from ongpu._catalog.releases import Releases
from ongpu._collect.machines import load_machines
from ongpu._jobs.build.wheels import checked_code
from ongpu._model.errors import OngpuError
from ongpu._model.target import Target

KERNEL = 'extern "C" __global__ void add(float *x) { *x += 1; }\nvoid run(float *x) { add<<<1, 1>>>(x); }\n'

NEEDED = [
    "libtensorflow_framework.so.2", "libcudart.so.12", "libcublas.so.12", "libcublasLt.so.12", "libcufft.so.11",
    "libcusolver.so.11", "libcusparse.so.12",
]  # fmt: skip


@functools.cache
def compiled(*sass, ptx=None):
    """A library with nvcc's default, static runtime."""
    if not shutil.which("nvcc"):
        code = fatbin(sass, [ptx] if ptx else [], "9.0", cubin_format=8)
        return library_bytes({".nv_fatbin": code, ".rodata": b"\0libcuda.so.1\0"})
    flags = [f"-gencode=arch=compute_{target},code=sm_{target}" for target in sass]
    flags += [f"-gencode=arch=compute_{ptx},code=compute_{ptx}"] if ptx else []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text(KERNEL)
        subprocess.run(["nvcc", "-shared", "-Xcompiler=-fPIC", *flags, "-o", "k.so", "k.cu"], cwd=folder, check=True)
        return Path(folder, "k.so").read_bytes()


def kernels(**libraries):
    files = {"kernels/__init__.py": ""} | {f"kernels/{name}.so": content for name, content in libraries.items()}
    return plain("kernels", "1.0", files=files)


def linked():
    runtime = "libcudart-0123abcd.so.12"
    files = {
        "kernels/_C.so": library((80, 90), needed=[runtime], runpath="$ORIGIN/../kernels.libs"),
        f"kernels.libs/{runtime}": library(soname=runtime),
    }
    return plain("kernels", "1.0", files=files)


def in_libs_folder():
    return plain("kernels", "1.0", files={"kernels/__init__.py": "", "kernels.libs/libk-0123abcd.so": compiled(80, 90)})


def static():
    return kernels(_C=compiled(80, 90))


def for_each_generation():
    return kernels(libfirst=compiled(80), libsecond=compiled(90))


def for_each_cuda():
    return kernels(libk_cu12=library((80, 90), (90,), "8.5"), libk_cu13=compiled(80, 90))


def partly():
    return kernels(_C=library((70, 80, 90)), _moe=library((80, 90)))


def with_ptx(version="8.5"):
    return kernels(_C=library((80, 90), (90,), version))


def mislabelled():
    return kernels(_C=library_bytes({".nv_fatbin": fatbin((80,), (90,), "8.5", ptx_text="90a")}))


def old_torch():
    return torch("2.99.0", cuda="12.6", sass=(75, 80, 86, 90), ptx=(90,), ptx_version="8.5")


# The package, the GPU, the driver, and the answer: whether it gets a tick, and the cause above a note.
CASES = [
    (linked, "GTX 1080", "580", False, "gpu-too-old"),
    (linked, "a100", "535", True, None),
    (static, "GTX 1080", "580", False, "gpu-too-old"),
    (static, "a100", "550", False, "driver-too-old"),
    (in_libs_folder, "RTX 5090", "580", False, "gpu-too-new"),
    (for_each_generation, "a100", "580", True, None),
    (for_each_generation, "t4", "580", False, "gpu-too-old"),
    (for_each_cuda, "a100", "550", True, None),
    (partly, "v100", "580", True, "gpu-lacks-feature"),
    (with_ptx, "RTX 5090", "580", True, "jit-only"),
    (functools.partial(with_ptx, "7.8"), "RTX 5090", "580", True, "jit-only"),
    (mislabelled, "RTX 5090", "580", False, "gpu-too-new"),
    (old_torch, "RTX 5090", "580", False, "gpu-too-new"),
]


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)


def answer(result):
    return result.code == 0, next(iter(result.causes), None)


def answer_of_build(wheel, gpu, driver):
    targets = [Target.of(machine) for machine in load_machines(gpus=[gpu], driver=driver)]
    try:
        is_ticked, findings = True, checked_code(wheel, targets)[1]
    except OngpuError as error:
        is_ticked, findings = False, error.findings
    return is_ticked, next((finding.cause for finding in findings if finding.severity != "note"), None)


@pytest.mark.parametrize(("package", "gpu", "driver", "is_ticked", "cause"), CASES)
def test_every_verb_gives_the_same_answer(package, gpu, driver, is_ticked, cause):
    wheel, target = package(), ("--gpu", gpu, "--driver", driver)
    name = wheel.name.partition("-")[0]
    answers = {"up": answer(up(name, "--env", "new", target=target)), "build": answer_of_build(wheel, gpu, driver)}
    install(wheel)
    answers["inspect a wheel"] = answer(ongpu("inspect", wheel, *target, "--json"))
    answers["inspect a folder"] = answer(ongpu("inspect", site(), *target, "--json"))
    answers["doctor"] = answer(ongpu("doctor", name, *target, "--json"))
    Path("node.json").write_text(ongpu("snapshot", env=card_like(gpu, driver)).out)
    answers["fleet"] = answer(ongpu("fleet", "report", "node.json", "--json"))
    assert answers == dict.fromkeys(answers, (is_ticked, cause))


def card_like(gpu, driver):
    found = load_machines(gpus=[gpu], driver=driver)[0].snapshot.gpus[0]
    return standin_env(found.name, found.capability, f"{driver}.65.06")


def test_a_lock_taken_to_a_newer_gpu_gets_the_same_answer():
    old_torch()
    assert up("torch", "--env", "first", target=("--gpu", "h100", "--driver", "580")).code == 0
    result = up("--locked", "--env", "second", target=("--gpu", "RTX 5090", "--driver", "580"))
    assert answer(result) == (False, "gpu-too-new")


@pytest.mark.parametrize(
    ("spec", "gpu", "driver", "is_ticked", "cause"),
    [
        ("tensorflow[and-cuda]==2.22.0", "RTX 5090", "580", True, "jit-only"),
        ("tensorflow[and-cuda]==2.20.0", "RTX 5090", "580", False, "gpu-too-new"),
        ("tensorflow[and-cuda]==2.22.0", "h100", "535", False, "driver-too-old"),
        ("torch==2.14.1", "GTX 1080", "580", False, "gpu-too-old"),
    ],
)
def test_a_release_in_the_catalog_gets_the_same_answer(spec, gpu, driver, is_ticked, cause):
    """The installed copy is made from the catalog's own row."""
    target = ("--gpu", gpu, "--driver", driver, "--json")
    Path("Dockerfile").write_text(f"FROM python:3.12-slim\nRUN pip install '{spec}'\n")
    answers = {
        "plan": answer(ongpu("plan", spec, "--no-vendor-index", *target)),
        "container check": answer(ongpu("container", "check", "Dockerfile", *target)),
    }
    wheel = wheel_from_catalog(*re.fullmatch(r"(\w+).*==(.*)", spec).groups())
    install(wheel)
    answers["inspect"] = answer(ongpu("inspect", wheel, *target))
    answers["doctor"] = answer(ongpu("doctor", *target))
    assert answers == dict.fromkeys(answers, (is_ticked, cause))


def wheel_from_catalog(name, version):
    row = Releases().find(name, version, "linux-x86_64")
    ((core, code),) = row.code.items()
    if name == "torch":
        return torch(version, row.cuda, code.sass, code.ptx, code.ptx_version or "9.0")
    files = {
        "tensorflow/__init__.py": "",
        "tensorflow/python/platform/build_info.py": f"{{'cuda_version': '{row.cuda}', 'is_cuda_build': True}}",
        "tensorflow/python/_pywrap_tensorflow_internal.so": library(needed=[core], runpath="$ORIGIN/.."),
        "tensorflow/libtensorflow_framework.so.2": library(runpath="$ORIGIN"),
        f"tensorflow/{core}": library(code.sass, code.ptx, code.ptx_version, needed=NEEDED, runpath="$ORIGIN"),
        **{f"tensorflow/{needed}": library(soname=needed) for needed in NEEDED[1:]},
        "nvidia/cuda_nvcc/bin/ptxas": "",
        "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc": "",
    }
    return plain(name, version, files=files)
