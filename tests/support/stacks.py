"""Small made-up builds of frameworks and cuDNN, as wheels in ./wheels, and a ./.venv to install them in."""

import subprocess
import venv

from ongpu._install.uv.process import uv_binary
from support.binaries import fatbin, library_bytes
from support.standin import standin_env
from support.upping import isolate
from support.wheels import make_wheel

CURRENT = (75, 80, 86, 90)
CUDNN = "nvidia/cudnn/lib/libcudnn.so.9"


def library(sass=(), ptx=(), ptx_version="8.0", **linkage):
    return library_bytes({".nv_fatbin": fatbin(sass, ptx, ptx_version) * 3} if sass or ptx else {}, **linkage)


def torch(
    version="2.7.1", cuda="12.6", sass=CURRENT, ptx=(), ptx_version="8.0", needed=(), requires=(), side=(), code=""
):
    files = {"torch/__init__.py": code, "torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n"}
    if cuda:
        rpath = "$ORIGIN:$ORIGIN/../../nvidia/cudnn/lib"
        files["torch/lib/libtorch_cuda.so"] = library(sass, ptx, ptx_version, needed=needed, runpath=rpath)
    if side:
        files["torch/lib/libtorch_cuda_linalg.so"] = library(side)
    return make_wheel("wheels", "torch", version, files=files, requires=requires)


def cudnn_files(sass=CURRENT):
    parts = ["graph", "ops", "cnn", "adv", "engines_precompiled", "engines_runtime_compiled", "heuristic"]
    names = ["libcudnn.so.9", *(f"libcudnn_{part}.so.9" for part in parts)]
    return {name: library(sass, soname=name, runpath="$ORIGIN") for name in names}


def system_cudnn(folder, version, sass=CURRENT):
    folder.mkdir(parents=True)
    for name, content in cudnn_files(sass).items():
        (folder / name.replace(".so.9", f".so.{version}")).write_bytes(content)
        (folder / name).symlink_to(name.replace(".so.9", f".so.{version}"))


def cudnn(version, sass, major=12):
    files = {f"nvidia/cudnn/lib/{name}": content for name, content in cudnn_files(sass).items()}
    return make_wheel("wheels", f"nvidia-cudnn-cu{major}", version, files=files)


def plain(name, version, **more):
    return make_wheel("wheels", name, version, **more)


def install(*wheels):
    subprocess.run([uv_binary(), "pip", "install", "-q", "--no-deps", "--python", ".venv", *wheels], check=True)


def card(capability="8.9", driver="580.65.06", **more):
    return standin_env("Test GPU", capability, driver, **more)


def empty_environment(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "uv-cache")
    for name, value in {"UV_OFFLINE": "1", "UV_FIND_LINKS": tmp_path / "wheels", "UV_LINK_MODE": "copy"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("HOME", str(tmp_path))
    venv.create(".venv", symlinks=True)
