"""What a package loads in ways that are easy to miss: through a bundled library, or by a name with no number."""

import pytest
from support.binaries import fatbin, library_bytes
from support.cli import ongpu
from support.stacks import empty_environment, install, plain
from support.standin import shared_library
from support.upping import python, up

A100 = ("--gpu", "a100", "--driver", "550")
NAMES_CUBLAS = {".rodata": b"\0libcublas.so.12\0"}
KERNELS = {".nv_fatbin": fatbin((80,), (), "8.0")}


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)


def doctor(libraries):
    files = {f"engine.libs/{name}": data for name, data in libraries.items()}
    install(plain("engine", "1.0", files={"engine/__init__.py": "", **files}, tag="py3-none-linux_x86_64"))
    return ongpu("doctor", *A100, "--json")


def test_a_bundled_library_with_kernels_is_the_packages_own():
    result = doctor({"libengine-0123abcd.so.1": library_bytes(KERNELS | NAMES_CUBLAS)})
    assert (result.causes, result.verdicts) == (["cuda-library-missing"], {"engine": "broken"})


def test_a_bundled_library_without_kernels_is_someone_elses():
    assert doctor({"libavutil-0123abcd.so.1": library_bytes(NAMES_CUBLAS)}).verdicts == {}


@pytest.mark.parametrize(("number", "part"), [(8, "libcudnn_ops_infer.so.8"), (9, "libcudnn_ops.so.9")])
def test_a_bundled_cudnn_lacks_the_parts_that_it_opens(number, part):
    front = f"libcudnn-0123abcd.so.{number}.1.0"
    engine = library_bytes(KERNELS, needed=[front], runpath="$ORIGIN")
    result = doctor({"libengine-0123abcd.so.1": engine, front: library_bytes(soname=front)})
    assert result.verdicts == {"engine": "broken"}
    assert part in result.out


def test_a_name_with_no_number_is_made_to_lead_to_the_wheel():
    blas = shared_library("libcublas.so.12", "int value = 42;", "-Wl,-soname,libcublas.so.12")
    plain("nvidia-cublas-cu12", "12.9.1.4", files={"nvidia/cublas/lib/libcublas.so.12": blas.read_bytes()})
    engine = library_bytes(KERNELS | {".rodata": b"\0libcublas.so\0", ".nv_fatbin": fatbin((80,), (80,), "8.0")})
    files = {"engine/__init__.py": "import setuptools", "engine/libengine.so": engine}
    plain("engine", "1.0", files=files, tag="py3-none-linux_x86_64"), plain("setuptools", "80.0")
    result = up("engine", target=A100)
    assert (result.code, result.json["imported"]) == (0, ["engine"])
    value = "ctypes.c_int.in_dll(ctypes.CDLL('libcublas.so'), 'value').value"
    assert python(f"import ctypes, engine; print({value})") == "42"
    assert ongpu("doctor", *A100, "--json").verdicts == {"engine": "gpu"}
