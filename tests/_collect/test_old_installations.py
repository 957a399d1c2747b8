"""Old frameworks as doctor reads them, on real virtual environments that hold made-up packages."""

import os
import sys
from pathlib import Path

import pytest
from _collect.test_installations import Env
from support.binaries import library_with_code
from support.cli import ongpu
from support.standin import standin_env

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.uname().machine != "x86_64", reason="the libraries are made for x86-64 Linux"
)


@pytest.fixture
def doctor(tmp_path):
    """TensorFlow 0.6.0 on a GTX 750 Ti, with CUDA 7.0 in the home folder."""
    env = Env(tmp_path / "env")
    core = library_with_code(Path("core.so"), ["35", "52"], ["35"], ptx_version="4.2", needed=["libcudart.so.7.0"])
    files = {"tensorflow/__init__.py": b"", "tensorflow/python/_pywrap_tensorflow.so": core.read_bytes()}
    env.install("tensorflow", "0.6.0", files)
    for name in ("cudart", "cublas", "cufft", "curand"):
        library_with_code(f"cuda-7.0/lib64/lib{name}.so.7.0", ["50"], soname=f"lib{name}.so.7.0")

    def run(*folders, **variables):
        card = standin_env("GeForce GTX 750 Ti", "5.0")
        path = os.pathsep.join([card["LD_LIBRARY_PATH"], *(str(tmp_path / folder) for folder in folders)])
        variables = {**card, "HOME": str(tmp_path), "LD_LIBRARY_PATH": path, **variables}
        return ongpu("doctor", "--python", env.python, "--json", env=variables)

    return run


def test_a_toolkit_on_the_disk_and_off_the_path_is_found(doctor):
    result = doctor()
    assert (result.causes[0], result.json["frameworks"][0]["verdict"]) == ("cuda-library-missing", "broken")
    assert "cuda-7.0/lib64" in str(result.json["findings"][0]["fix"])


def test_the_cudnn_that_it_opens_is_needed_unless_it_is_turned_off(doctor):
    assert "libcudnn.so.6.5" in doctor("cuda-7.0/lib64").json["findings"][0]["summary"]
    assert doctor("cuda-7.0/lib64", TF_USE_CUDNN="0").causes == []
    library_with_code("cudnn/libcudnn.so.6.5", ["50"], soname="libcudnn.so.6.5")
    assert doctor("cuda-7.0/lib64", "cudnn").causes == []


@pytest.fixture
def wired(tmp_path, doctor):
    """The start-up files that `up --cuda-home` leaves."""
    site = next(tmp_path.glob("env/lib/python*/site-packages"))
    wiring = {"tensorflow": {"libraries": [str(tmp_path / "cuda-7.0/lib64/libcudart.so.7.0")], "compiler": None}}
    (site / "_ongpu.pth").write_text("")
    (site / "_ongpu_startup.py").write_text(f"start({ {'TF_USE_CUDNN': '0', 'WHERE': '{env}/x'}!r}, {wiring!r})\n")


def test_the_copies_and_settings_that_up_wired_count(doctor, wired):
    assert doctor().causes == []


def test_run_gives_those_settings_to_any_program(wired, tmp_path):
    result = ongpu("run", "--env", "env", "--cpu", "--", "sh", "-c", "echo $TF_USE_CUDNN $WHERE")
    assert result.out.split() == ["0", str(tmp_path / "env/x")]
