"""What `new` and `convert` write, built and run by real podman, and local images under `check`."""

import subprocess
import tarfile
from pathlib import Path

import pytest
from support.binaries import library_bytes
from support.podman import BARE, PYTHON, Host
from support.upping import isolate, tool, torch, up
from support.wheels import make_wheel

pytestmark = pytest.mark.system

JOB = "import ctypes, torch; print(torch.__version__, ctypes.CDLL('libcuda.so.1').cuInit(0))"


def test_a_generated_dockerfile_builds_runs_and_is_judged(monkeypatch, tmp_path_factory):
    isolate(monkeypatch, tmp_path_factory.mktemp("uv"))
    host, wheels = Host(cdi="0.5.0"), "it's $HOME wheels"
    torch(wheels, "2.5.1", ["61"])
    for name, version in (("cudnn", "9.1.0.70"), ("cublas", "12.4.5.8"), ("cuda-runtime", "12.4.127")):
        make_wheel(wheels, f"nvidia-{name}-cu12", version)
    python = host.podman("run", "--rm", PYTHON, "python3", "-V").split()[1]
    host.podman("tag", PYTHON, f"python:{python.rpartition('.')[0]}-slim")
    new = host.ongpu("container", "new", "torch", "--offline", "-f", wheels, "--python", python, "--for", "podman")
    assert new.code == 0, new.out + new.err
    host.build("localhost/new", Path("Dockerfile").read_text())
    assert host.ongpu("container", "run", "localhost/new", "--", "python3", "-c", JOB).out == "2.5.1 0\n"
    assert host.ongpu("container", "check", "localhost/new", "--gpu", "h100", "--json").causes == ["gpu-too-new"]


def test_a_build_from_a_lock_refuses_a_changed_wheel(monkeypatch, tmp_path_factory):
    isolate(monkeypatch, tmp_path_factory.mktemp("uv"))
    host = Host()
    tool("wheels", "1.0")
    assert up("tool").code == host.ongpu("container", "new", "--base", PYTHON).code == 0
    host.build("localhost/locked", Path("Dockerfile").read_text())
    tool("wheels", "1.0", requires=["another"])
    with pytest.raises(AssertionError, match="DO NOT MATCH THE HASHES"):
        host.build("localhost/locked", Path("Dockerfile").read_text())


def test_a_converted_dockerfile_builds():
    host, archive = Host(), "libtensorflow-{}-linux-x86_64-1.0.0.tar.gz"
    host.podman("tag", BARE, "tensorflow/tensorflow:1.0.0-gpu")
    Path("kind").write_text("gpu")
    with tarfile.open(archive.format("gpu"), "w:gz") as tar:
        tar.add("kind")
    cpu = archive.format("cpu")
    Path("Dockerfile").write_text(f"FROM tensorflow/tensorflow:1.0.0\nCOPY {cpu} /\nRUN tar zxf {cpu} -C /usr/local\n")
    host.build("localhost/converted", host.ongpu("container", "convert").out)
    assert host.podman("run", "--rm", "localhost/converted", "cat", "/usr/local/kind") == "gpu"


@pytest.mark.parametrize(
    ("lines", "causes"),
    [
        ("ENV CUDA_VERSION=12.4.1", []),
        ("ENV CUDA_VERSION=13.0.1\nCOPY libcuda.so.1 /usr/lib/", ["driver-version-mismatch", "gpu-too-old"]),
        ("ENV CUDA_VERSION=12.4.1 LD_LIBRARY_PATH=/stubs\nCOPY stub /stubs/libcuda.so.1", ["driver-stub"]),
    ],
)
def test_a_local_image_is_judged_by_what_it_holds(lines, causes):
    host = Host()
    subprocess.run(["cp", "-L", host.driver / "libcuda.so.1", "."], check=True)
    Path("stub").write_bytes(library_bytes({".rodata": b"\0cuName" * 200}, soname="libcuda.so.1"))
    host.build("localhost/judged", f"FROM {BARE}\n{lines}")
    result = host.ongpu("container", "check", "localhost/judged", "--json")
    assert (sorted(result.causes), result.code) == (causes, int(bool(causes)))
