"""What `doctor` reads of compilers and compile caches in a real environment, and what --fix mends."""

import os
import sys
import venv
from pathlib import Path

import pytest
from support.binaries import library_with_code
from support.cli import ongpu
from support.environments import put_package
from support.projects import write
from support.standin import standin_env
from support.upping import isolate, site

COMPILER, CACHE = "host-compiler-unsupported", "stale-compile-cache"


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path_factory):
    isolate(monkeypatch, tmp_path_factory.mktemp("uv"))
    Path("home").mkdir()
    for name, value in {**standin_env("Tesla T4", "7.5"), "HOME": os.path.abspath("home"), "UV_OFFLINE": "1"}.items():
        monkeypatch.setenv(name, value)
    for name in ("CC", "THEANO_FLAGS", "THEANORC"):
        monkeypatch.delenv(name, raising=False)
    venv.create(".venv", symlinks=True)


def torch_with_lock(monkeypatch, locker):
    files = {"torch/version.py": "cuda = '12.6'\n", "torch/utils/cpp_extension.py": f"lock = {locker}(path)\n"}
    put_package(site(), "torch", "2.7.1", files=files)
    library_with_code(site() / "torch/lib/libtorch_cuda.so", (75,))
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", os.path.abspath("extensions"))
    lock = Path("extensions/ops/lock")
    lock.parent.mkdir(parents=True)
    lock.touch()
    return lock


def test_a_killed_builds_lock_is_found_and_set_aside(monkeypatch):
    lock = torch_with_lock(monkeypatch, "FileBaton")
    with lock.open():
        assert CACHE not in ongpu("--json").causes
    assert CACHE in ongpu("--json").causes
    assert CACHE not in ongpu("--fix", "--yes", "--json").causes
    assert Path("extensions.ongpu-backup/ops/lock").exists()


def test_a_lock_that_the_kernel_releases_is_no_fault(monkeypatch):
    torch_with_lock(monkeypatch, "FileLock")
    assert CACHE not in ongpu("--json").causes


def test_triton_tries_only_the_compiler_in_cc():
    put_package(site(), "triton", "3.3.1")
    library_with_code(site() / "triton/_C/libtriton.so", (75,))
    result = ongpu("doctor", "triton", "--json", env={"CC": "/missing"})
    (found,) = [one for one in result.json["findings"] if one["cause"] == COMPILER]
    assert (result.code, found["fix"][0]["command"]) == (1, "unset CC")
    assert COMPILER not in ongpu("doctor", "triton", "--json", env={"CC": sys.executable}).causes


def test_theanos_missing_compiler_is_replaced():
    put_package(site(), "theano", "0.8.2")
    settings = Path("home/.theanorc")
    settings.write_text("[global]\ndevice = gpu\nfloatX = float32\n[nvcc]\ncompiler_bindir = /missing\n")
    assert "missing compiler" in ongpu().out
    assert "missing compiler" not in ongpu(env={"THEANO_FLAGS": f"nvcc.compiler_bindir={sys.executable}"}).out
    ongpu("--fix", "--yes", env={"CUDA_ROOT": os.getcwd(), "PATH": os.pathsep.join([tools(), os.defpath])})
    assert f"compiler_bindir = {tools()}/gcc-5" in settings.read_text()


def tools():
    """A folder with the nvcc of CUDA 10.0, and a gcc that it accepts."""
    folder = Path("bin").absolute()
    folder.mkdir(exist_ok=True)
    for name, banner in {"nvcc": "Cuda compilation tools, release 10.0, V10.0.130", "gcc-5": "gcc (GCC) 5.3.1"}.items():
        (folder / name).write_text(f"#!/bin/sh\necho '{banner}'\n")
        (folder / name).chmod(0o755)
    return str(folder)


def test_checkpoints_in_tritons_cache_stay(monkeypatch):
    put_package(site(), "triton", "3.3.1")
    library_with_code(site() / "triton/_C/libtriton.so", (75,))
    cache = write("scratch", {"checkpoints/model.pt": "weights"})
    module = cache / ("K7" * 26) / "cuda_utils.so"
    library_with_code(module, (75,))
    os.truncate(module, 100)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(cache))
    assert CACHE in ongpu("doctor", "triton", "--json").causes
    assert CACHE not in ongpu("doctor", "triton", "--fix", "--yes", "--json").causes
    assert (cache / "checkpoints/model.pt").read_text() == "weights"
