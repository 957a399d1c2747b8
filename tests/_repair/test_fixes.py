"""Plant a fault in real files, let `--fix` take its steps, and diagnose again. test_verdicts.py has more of these."""

import os
import re
import sys
from pathlib import Path

import pytest
from support.cli import ongpu
from support.environments import FAKE_TORCH
from support.stacks import CUDNN, CURRENT, card, cudnn, empty_environment, install, library, plain, system_cudnn, torch
from support.standin import adding_env, shared_library
from support.upping import site

from ongpu._collect.installations import survey
from ongpu._jobs.doctor import doctor
from ongpu._jobs.fix import fix
from ongpu._probe.site_contents import expand

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.path.exists("/proc/driver/nvidia"), reason="it needs Linux, and no real driver"
)

WITH_CUDNN = {"needed": ["libcudnn.so.9"]}
JAX_TOOLS = ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc")
PLANTERS = []


def mends(cause, *frameworks, marks=()):
    """The planter gives the variables that it wants set."""

    def register(planter):
        PLANTERS.append(pytest.param(planter, cause, frameworks, id=planter.__name__, marks=marks))

    return register


def write(path, content=b""):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)
    return path


def ahead(folder):
    return {"LD_LIBRARY_PATH": f"{os.path.abspath(folder)}:{os.environ['LD_LIBRARY_PATH']}"}


def failing_driver(folder, status):
    return shared_library(
        f"{folder}/libcuda.so.1", f"int cuInit(int f) {{ return {status}; }}", "-Wl,-soname,libcuda.so.1"
    )


@mends("driver-stub")
def stub_on_the_path():
    return ahead(failing_driver("stubs", 34).parent)


@mends("driver-stub")
def stub_preloaded():
    return {"LD_PRELOAD": str(failing_driver("stubs", 34))}


@mends("compat-driver-unsupported")
def compat_driver():
    return ahead(failing_driver("compat", 804).parent)


@mends("driver-failed")
def other_preloaded_driver():
    return {"LD_PRELOAD": str(failing_driver("shim", 3))}


def torch_and_cudnn():
    install(torch(**WITH_CUDNN), cudnn("9.10.2.21", CURRENT))


@mends("library-damaged")
def damaged_copy_ahead():
    torch_and_cudnn()
    return ahead(write("broken/libcudnn.so.9").parent)


@mends("cuda-library-missing")
def wheel_without_its_files():
    torch_and_cudnn()
    (site() / CUDNN).unlink()


@mends("gpu-too-old")
def newer_cudnn_ahead():
    torch_and_cudnn()
    system_cudnn(Path("new"), "9.20.0", sass=(90,))
    return ahead("new")


@mends("gpu-too-new")
def older_cudnn_ahead():
    torch_and_cudnn()
    system_cudnn(Path("old"), "9.10.1", sass=(75,))
    return ahead("old")


@mends("library-missing")
def library_off_the_path():
    install(torch(needed=["libhelper.so.1"]))
    write(".venv/lib/libhelper.so.1", library(soname="libhelper.so.1"))


@mends("system-library-too-old")
def old_runtime_ahead():
    install(torch())
    for folder, version in (("old", "RUNTIME_1"), (site() / "torch/lib", "RUNTIME_2")):
        script = write("versions", f"{version} {{ global: *; }};".encode())
        runtime = shared_library(
            f"{folder}/librun.so", "void f() {}", f"-Wl,-soname,librun.so,--version-script={script}"
        )
    user = "void f(); void g() { f(); }"
    shared_library(site() / "torch/lib/libtorch_global_deps.so", user, runtime, "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    return ahead("old")


@mends("jit-only")
def jit_turned_off():
    install(torch(sass=(), ptx=(75,)))
    return {"CUDA_DISABLE_PTX_JIT": "1"}


@mends("dependency-mismatch")
def dependency_not_installed():
    install(torch(requires=["typing-extensions>=4"]))
    plain("typing-extensions", "4.15.0")


@mends("python-unsupported")
def build_for_another_python():
    install(torch())
    (record,) = site().glob("torch-*.dist-info/WHEEL")
    record.write_text(record.read_text().replace("py3-none-any", "cp36-cp36m-linux_x86_64"))


def jax(plugin="0.6.2", has_tools=True, cudnn_version="9.10.2.21"):
    names = "cudart.so.12 cublas.so.12 cublasLt.so.12 cufft.so.11 cusolver.so.11 cusparse.so.12 cupti.so.12"
    folder = "jax_plugins/xla_cuda12"
    files = {f"{folder}/lib{name}": library() for name in names.split()}
    files[f"{folder}/xla_cuda_plugin.so"] = library(CURRENT, runpath="$ORIGIN:$ORIGIN/../../nvidia/cudnn/lib")
    requires = ['nvidia-cudnn-cu12>=9.8,<10; extra == "with-cuda"']
    wheels = [plain("jax", "0.6.2"), plain("jaxlib", "0.6.2"), plain("jax-cuda12-pjrt", "0.6.2", files=files)]
    plugins = {at: plain("jax-cuda12-plugin", at, requires=requires) for at in ("0.5.0", "0.6.2")}
    nvcc = plain("nvidia-cuda-nvcc-cu12", "12.9.86", files={f"nvidia/cuda_nvcc/{name}": "x" for name in JAX_TOOLS})
    install(*wheels, cudnn(cudnn_version, CURRENT), *([plugins[plugin]] if plugin else []), *[nvcc] * has_tools)


@mends("device-not-selected")
def jax_told_to_use_the_cpu():
    jax()
    return {"JAX_PLATFORMS": "cpu"}


@mends("companion-mismatch")
def jax_plugin_of_another_release():
    jax(plugin="0.5.0")


@mends("companion-mismatch")
def half_of_jax_plugin():
    jax(plugin=None)


@mends("cudnn-version-mismatch")
def cudnn_older_than_jax():
    jax(cudnn_version="9.1.0.70")
    cudnn("9.8.0.87", CURRENT)


@mends("cuda-tool-missing")
def compiler_not_installed():
    jax(has_tools=False)


@mends("cuda-tool-missing")
def compiler_wheel_without_its_files():
    jax()
    (site() / "nvidia/cuda_nvcc/bin/ptxas").unlink()


@mends("cuda-tool-missing")
def compiler_in_a_toolkit_that_is_not_named():
    jax(has_tools=False)
    for name in JAX_TOOLS:
        write(f"cuda-12.9/{name}")


def numba_wheel():
    files = {f"nvidia/cu13/nvvm/{name}": library() for name in ("lib64/libnvvm.so.4", "libdevice/libdevice.10.bc")}
    plain("nvidia-nvvm", "13.0.88", files=files)
    plain("numba", "0.61.0")
    return plain("numba-cuda", "0.20.0", requires=["numba", "nvidia-nvvm; extra == 'cu13'"])


@mends("not-installed", "numba")
def numba_not_installed():
    numba_wheel()


@mends("cuda-tool-missing", "numba")
def numba_with_a_toolkit_that_is_not_named():
    install(plain("numba", "0.61.0"))
    for name in ("lib64/libnvvm.so.4", "libdevice/libdevice.10.bc"):
        write(f"cuda-13.0/nvvm/{name}", library())


@mends("device-not-selected")
def pytensor_with_its_default_mode():
    jax()
    install(plain("pytensor", "3.4.1"))


@mends("device-not-selected")
def pytensor_with_a_mode_in_its_flags():
    jax()
    install(plain("pytensor", "3.4.1"))
    return {"PYTENSOR_FLAGS": "floatX=float32,mode=FAST_RUN"}


def for_up(*companions):
    """A driver that can add, and wheels of what `up` will choose."""
    variables = {"LD_LIBRARY_PATH": adding_env()["LD_LIBRARY_PATH"]}
    planned = ongpu("plan", "torch", *companions, "--json", env=variables).json["packages"]
    for package in planned[1:]:
        plain(package["name"], package["version"])
    torch(planned[0]["version"], code=FAKE_TORCH)
    return variables


@mends("not-installed", "torch", marks=pytest.mark.heavy)
def torch_not_installed():
    return for_up()


@mends("cpu-only-build")
def cpu_build():
    install(torch("2.5.1+cpu", cuda=None))
    return for_up()


@mends("driver-too-old", marks=pytest.mark.heavy)
def build_for_a_later_cuda():
    install(torch("2.5.1", cuda="14.0"))
    return for_up()


@mends("companion-mismatch", marks=pytest.mark.heavy)
def companion_of_another_release():
    install(torch("2.5.1"), plain("torchvision", "0.21.0", requires=["torch==2.6.0"]))
    return for_up("torchvision")


def hide_toolkits(monkeypatch, tmp_path):
    """A CUDA toolkit on this machine would stand in for what is planted as missing."""

    def is_seen(path):
        return path.startswith(str(tmp_path)) or not re.search("cuda|nvcc|ptxas|nvvm", os.path.realpath(path))

    monkeypatch.setattr(survey, "expand", lambda *args: list(filter(is_seen, expand(*args))))


@pytest.mark.parametrize(("plant", "cause", "frameworks"), PLANTERS)
def test_the_fix_removes_the_finding(plant, cause, frameworks, monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)
    hide_toolkits(monkeypatch, tmp_path)
    for make in (card, plant):
        for name, value in (make() or {}).items():
            monkeypatch.setenv(name, value)
    found = doctor(frameworks).findings[0]
    assert (found.cause, found.severity != "note") == (cause, True)
    diagnosis, repair = fix(frameworks, approve=lambda _: True, progress=print)
    afterwards = repair.shell.diagnosis if repair.shell else diagnosis
    assert not repair.has_failure
    assert [one.summary for one in afterwards.findings if one.severity != "note"] == []
