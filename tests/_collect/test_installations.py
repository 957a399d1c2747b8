"""What is read from an environment, on real virtual environments that hold made-up packages."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.binaries import library_bytes, library_with_code
from support.cli import ongpu
from support.environments import new_site
from support.places import TESTS

from ongpu._collect.installations.reading import survey_environment
from ongpu._probe import environment as probe_environment
from ongpu._probe import memo
from ongpu._probe.memo import Memo

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.uname().machine != "x86_64", reason="the libraries are made for x86-64 Linux"
)
CUDNN = "nvidia/cudnn/lib/libcudnn.so.77"


class Env:
    def __init__(self, folder):
        self.python, self.site = folder / "bin/python", new_site(folder)

    def install(self, name, version, files, requires=(), site=None):
        site = site or self.site
        info = site / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir(parents=True)
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
        (info / "METADATA").write_text("\n".join(lines) + "\n")
        (info / "RECORD").write_text("".join(f"{path},sha256={name},{len(data)}\n" for path, data in files.items()))
        for path, data in files.items():
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (site / path).write_bytes(data)

    def install_torch(self, version="2.5.1", site=None, **linkage):
        core = library_with_code(Path("core.so"), ["80"], soname="libtorch_cuda.so", **linkage).read_bytes()
        files = {
            "torch/__init__.py": b"import os; os.abort()",
            "torch/version.py": b"cuda = '12.4'\n",
            "torch/lib/libtorch_cuda.so": core,
        }
        self.install("torch", version, files, ["numpy<2"], site)

    def read(self, name, **variables):
        found = survey_environment(self.python, {"HOME": str(Path.cwd()), **variables}).installations
        return next(one for one in found if one.name == name)


@pytest.fixture
def env(tmp_path):
    return Env(tmp_path / "env")


def library(installation, name):
    return next(one for one in installation.libraries if one.name == name)


def test_the_winning_copy_and_the_one_it_shadows(env, tmp_path):
    env.install_torch(needed=["libcudnn.so.77"], runpath="$ORIGIN/../../nvidia/cudnn/lib")
    env.install("nvidia-cudnn-cu12", "77.1", {CUDNN: library_bytes()})
    stray = library_with_code(tmp_path / "stray/libcudnn.so.77")
    own = library(env.read("torch"), "libcudnn.so.77")
    assert (own.found_by, own.version, own.distribution) == ("RUNPATH", "77.1", "nvidia-cudnn-cu12")
    torch = env.read("torch", LD_LIBRARY_PATH=str(stray.parent))
    cudnn = library(torch, "libcudnn.so.77")
    assert (cudnn.path, [copy.path for copy in cudnn.others]) == (str(stray), [str(env.site / CUDNN)])
    assert (torch.cuda, library(torch, "libtorch_cuda.so").coverage.sass) == ("12.4", ("80",))


def test_torch_turns_to_the_wheels_when_the_loader_fails(env):
    env.install_torch(needed=["libcudnn.so.77"])
    env.install("nvidia-cudnn-cu12", "77.1", {CUDNN: library_bytes()})
    assert library(env.read("torch"), "libcudnn.so.77").found_by == "preloaded by torch"


def test_a_library_off_the_path_is_found(env, tmp_path):
    env.install_torch(needed=["libcudnn.so.77"])
    right, other = (library_with_code(tmp_path / f"cuda/lib64/libcudnn.so.{major}") for major in (77, 76))
    cudnn = library(env.read("torch", CUDA_HOME=str(tmp_path / "cuda")), "libcudnn.so.77")
    assert (cudnn.path, [copy.path for copy in cudnn.elsewhere]) == (None, [str(right)])
    assert str(other) in [copy.path for copy in cudnn.other_versions]


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_lost_or_truncated_library_is_damage(env, harm):
    env.install_torch()
    harm(env.site / "torch/lib/libtorch_cuda.so")
    assert library(env.read("torch"), "libtorch_cuda.so").damage


def test_shadowed_copies_and_unmet_requirements(env, tmp_path, monkeypatch):
    env.install_torch()
    env.install_torch("2.0.0", site=tmp_path / "first")
    env.install("numpy", "2.1.0", {})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "first"))
    torch = env.read("torch")
    assert (torch.version, [one.version for one in torch.shadows]) == ("2.0.0", ["2.5.1"])
    assert [(one.name, one.installed) for one in torch.unmet] == [("numpy", "2.1.0")]


def test_the_cpu_build_installed_last_wins(env):
    core = "onnxruntime/capi/onnxruntime_pybind11_state.so"
    provider = {"onnxruntime/capi/libonnxruntime_providers_cuda.so": library_bytes(), "onnxruntime/__init__.py": b""}
    env.install("onnxruntime-gpu", "1.20.0", {core: library_bytes(soname="a-longer-name"), **provider})
    env.install("onnxruntime", "1.20.0", {core: library_bytes()})
    found = env.read("onnxruntime")
    assert (found.has_gpu_code, [one.winner for one in found.collisions]) == (False, ["onnxruntime"])


def test_an_extension_loads_only_its_build_for_torchs_cuda(env):
    env.install_torch()
    files = {f"bnb/libbnb_cuda{cuda}.so": library_bytes(needed=["libcudart.so.77"]) for cuda in (118, 124, 130)}
    env.install("bnb", "1.0", files, ["torch"])
    found = env.read("bnb")
    assert (found.runs_on, [one.name for one in found.libraries]) == ("torch", ["libbnb_cuda124.so", "libcudart.so.77"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_outrank_the_file_which_outranks_the_default(env, tmp_path, encoding):
    env.install("theano", "1.0.5", {"theano/__init__.py": b""})
    file = tmp_path / "theanorc"

    def device(**variables):
        setting = env.read("theano", THEANORC=str(file), **variables).settings[0]
        return setting.origin, setting.selects_cpu

    assert device() == ("default", True)
    file.write_bytes("[global]\r\ndevice = cuda\r\n".encode(encoding))
    assert device() == ("file", False)
    assert device(THEANO_FLAGS="floatX=float32, device=cpu") == ("variable", True)
    file.write_text("device = cuda")
    assert "its settings" in env.read("theano", THEANORC=str(file)).unknown


@pytest.mark.parametrize("line", ["import os; os.kill(os.getpid(), 11)", "import time; time.sleep(60)"])
def test_an_interpreter_that_crashes_or_hangs_is_a_result(env, monkeypatch, line):
    env.install_torch()
    (env.site / "bad.pth").write_text(line)
    monkeypatch.setattr(probe_environment, "TIME_LIMIT", 2)
    found = survey_environment(env.python)
    assert found.failure
    assert [one.name for one in found.installations] == ["torch"]


def test_a_snapshot_carries_the_environment_and_no_private_name(env, tmp_path):
    env.install_torch()
    env.install("acme-merger", "1.0", {})
    (tmp_path / "acme-project").mkdir()
    (env.site / "own.pth").write_text(str(tmp_path / "acme-project"))
    taken = ongpu("snapshot", "--python", env.python)
    assert "acme" not in taken.out
    Path("theirs.json").write_text(taken.out)
    subprocess.run(["rm", "-r", env.site], check=True)
    judged = ongpu("doctor", "--machine", "theirs.json", "--json").json["frameworks"]
    assert [(one["name"], one["version"]) for one in judged] == [("torch", "2.5.1")]
    Path("theirs.json").write_text(taken.out.replace('"80"', '"eighty"'))
    assert ongpu("doctor", "--machine", "theirs.json").code == 2


def test_a_snapshots_settings_hold_for_an_environment_here(env):
    env.install("jax", "0.6.0", {"jax/__init__.py": b""})
    env.install("jax-cuda12-pjrt", "0.6.0", {})
    machine = TESTS / "fixtures" / "machines/h200-jax-platforms.json"
    assert "device-not-selected" in ongpu("doctor", "--machine", machine, "--python", env.python, "--json").causes


def test_the_memo_forgets_a_changed_file_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(memo, "_SETTLED", -1)
    file, store = tmp_path / "file", tmp_path / "cache/memo"

    def recall(fresh, path=store):
        kept = Memo(str(path))
        value = kept.recall("kind", str(file), lambda: fresh)
        kept.save()
        return value

    file.write_text("one")
    assert [recall("first"), recall("second")] == ["first", "first"]
    assert store.stat().st_mode & 0o077 == 0
    store.write_bytes(store.read_bytes().replace(b"first", b"forst"))
    assert recall("third") == "third"
    file.write_text("three")
    assert recall("fourth") == "fourth"
    assert recall("fifth", file / "not a folder") == "fifth"
    assert list(json.loads(store.read_text().partition("\n")[2]).values())[-1] == "fourth"
