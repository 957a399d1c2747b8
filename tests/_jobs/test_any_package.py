"""A package that has no folder is chosen, given what it loads, and judged, from its metadata and its binaries."""

from pathlib import Path

import pytest
from support.binaries import fatbin, library_bytes
from support.cli import ongpu
from support.stacks import empty_environment, install, library, plain, torch
from support.standin import shared_library
from support.upping import python, up
from support.wheels import serve_index

A100, GTX_1080 = ("--gpu", "a100", "--driver", "550"), ("--gpu", "GTX 1080", "--driver", "580")
OPENS = """
#include <dlfcn.h>
int answer(void) { void *blas = dlopen("libcublas.so.12", RTLD_NOW); return blas ? *(int *)dlsym(blas, "value") : 0; }
"""


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)


def kernels(version, sass, name="kernels", requires=(), code="", **linkage):
    module = name.partition("-")[0]
    files = {f"{module}/__init__.py": code, f"{module}/_C.so": library(sass, **linkage)}
    return plain(name, version, files=files, requires=requires, tag="py3-none-linux_x86_64")


def plan(*specs, target=A100):
    return ongpu("plan", *specs, *target, "--offline", "-f", "wheels", "--json")


def verdicts(result):
    return {verdict["name"]: (verdict["version"], verdict["verdict"]) for verdict in result.json["verdicts"]}


@pytest.fixture
def unread(monkeypatch):
    """An index whose wheels come with no size, so that only `up` reads them."""
    with serve_index("wheels") as server:
        monkeypatch.delenv("UV_OFFLINE")
        monkeypatch.delenv("UV_FIND_LINKS")
        monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
        yield lambda *specs, target: up(*specs, "--no-vendor-index", target=target, links=None)


def test_the_newest_release_that_runs_is_taken_and_what_holds_it_back_is_said():
    kernels("1.0", (60, 80)), kernels("2.0", (60, 80)), kernels("3.0", (80, 90))
    result = plan("kernels", target=GTX_1080)
    assert (result.code, verdicts(result)) == (0, {"kernels": ("2.0", "gpu")})
    assert result.json["findings"][0]["summary"].startswith("kernels is held at 2.0: 3.0 has code for capability 8.0")
    said = ongpu("plan", "kernels", *GTX_1080, "--offline", "-f", "wheels").out
    assert said.startswith("✓ kernels 2.0 fits the GeForce GTX 1080")


def test_before_a_download_there_is_no_tick(unread):
    kernels("1.0", (80,))
    result = unread("kernels", "--dry-run", target=A100)
    assert (result.code, verdicts(result)) == (0, {"kernels": ("1.0", "unknown")})
    assert "✓" not in ongpu("plan", "kernels", *A100).out


def test_earlier_releases_are_tried_once_the_download_does_not_fit(unread):
    kernels("1.0", (60, 80)), kernels("2.0", (70, 80)), kernels("3.0", (80, 90))
    pinned = unread("kernels==3.0", target=GTX_1080)
    assert (pinned.code, pinned.causes, verdicts(pinned)) == (1, ["gpu-too-old"], {"kernels": ("3.0", "broken")})
    result = unread("kernels", "--env", "new", target=GTX_1080)
    assert (result.code, verdicts(result)) == (0, {"kernels": ("1.0", "gpu")})
    assert unread("--locked", "--env", "new", target=GTX_1080).json["changes"]["install"] == []


def test_going_back_does_not_settle_for_a_release_that_only_reserves_the_name(unread):
    plain("kernels", "1.0"), kernels("2.0", (80, 90))
    assert plan("kernels", target=GTX_1080).code == 1
    result = unread("kernels", target=GTX_1080)
    assert (result.code, result.causes, verdicts(result)) == (1, ["gpu-too-old"], {"kernels": ("2.0", "broken")})
    assert "No module named" in python("import kernels")


def test_an_old_cuda_in_a_name_is_a_doubt_that_the_binaries_settle(unread):
    kernels("1.0", (120,), name="kernels-cu117")
    card = ("--gpu", "RTX 5090", "--driver", "580")
    for options, said in ((["--dry-run"], ["warning"]), ([], [])):
        result = unread("kernels-cu117", *options, target=card)
        severities = [found["severity"] for found in result.json["findings"] if "older than" in found["summary"]]
        assert (result.code, severities) == (0, said)


def test_only_five_earlier_releases_are_tried(unread):
    kernels("1.0", (60, 80))
    for version in range(2, 8):
        kernels(f"{version}.0", (80,))
    result = unread("kernels", target=GTX_1080)
    assert (result.code, result.causes, verdicts(result)) == (1, ["gpu-too-old"], {"kernels": ("7.0", "broken")})
    assert "No module named" in python("import kernels")


def engine_that_opens_cublas():
    blas = shared_library("libcublas.so.12", "int value = 42;", "-Wl,-soname,libcublas.so.12")
    plain("nvidia-cublas-cu12", "12.9.1.4", files={"nvidia/cublas/lib/libcublas.so.12": blas.read_bytes()})
    code = "import ctypes, os\nanswer = ctypes.CDLL(os.path.dirname(__file__) + '/libengine.so').answer\n"
    files = {"engine/__init__.py": code, "engine/libengine.so": shared_library("libengine.so", OPENS).read_bytes()}
    plain("engine", "1.0", files=files, tag="py3-none-linux_x86_64")
    plain("speech", "2.0", requires=["engine"])


def test_a_library_that_is_opened_by_name_is_installed_and_found_by_plain_python():
    engine_that_opens_cublas()
    assert "nvidia-cublas-cu12" in [package["name"] for package in plan("speech").json["packages"]]
    result = up("speech", target=A100)
    assert (result.code, verdicts(result)) == (0, {"speech": ("2.0", "gpu"), "engine": ("1.0", "gpu")})
    assert (python("import engine; print(engine.answer())"), result.json["imported"]) == ("42", ["speech"])
    assert ongpu("doctor", "speech", *A100, "--json").verdicts == {"engine": "gpu", "speech": "gpu"}
    assert up("--locked", "--env", "again", target=A100).code == 0
    assert python("import engine; print(engine.answer())", "again") == "42"


def test_doctor_names_the_library_that_an_engine_lacks():
    engine_that_opens_cublas()
    install(*Path("wheels").glob("[es]*.whl"))
    result = ongpu("doctor", "speech", *A100, "--json")
    assert (result.causes, result.verdicts) == (["cuda-library-missing"], {"engine": "broken", "speech": "broken"})


def test_a_library_that_no_wheel_can_supply_is_a_failure():
    engine_that_opens_cublas()
    next(Path("wheels").glob("nvidia*")).unlink()
    result = up("speech", target=A100)
    assert (result.code, result.causes, Path("ongpu.lock").exists()) == (1, ["cuda-library-missing"], False)
    assert "nvidia-cublas-cu12" in result.out


def test_an_optional_library_that_cannot_be_had_does_not_undo_the_rest():
    engine_that_opens_cublas()
    strings = b"\0libcublas.so.12\0libnvrtc.so.12\0"
    files = {"engine/__init__.py": "", "engine/_C.so": library_bytes({".nv_fatbin": fatbin((80,)), ".rodata": strings})}
    plain("engine", "2.0", files=files, tag="py3-none-linux_x86_64")
    result = up("engine", target=A100)
    assert (result.code, verdicts(result)) == (0, {"engine": ("2.0", "gpu")})
    assert result.causes == ["cuda-library-missing"]


def test_the_build_for_a_cuda_that_runs_is_taken_for_a_plain_name():
    kernels("1.0", (80,), "frames-cu12"), kernels("1.0", (80,), "frames-cu13", ptx=(90,), ptx_version="9.0")
    assert {"name": "frames-cu12", "version": "1.0"} in plan("frames").json["packages"]
    plain("frames", "1.0", requires=["frames-cu13==1.0"])
    assert {"name": "frames-cu12", "version": "1.0"} in plan("frames").json["packages"]
    named = plan("frames-cu13")
    assert (named.code, named.causes) == (1, ["driver-too-old"])
    assert named.json["findings"][0]["fix"][0]["argv"][:3] == ["ongpu", "up", "frames-cu12"]


def test_a_package_is_not_held_back_for_a_newer_framework():
    torch("2.98.0"), torch("2.99.0")
    plain("server", "0.1", requires=["torch"]), plain("server", "0.2", requires=["torch==2.98.0"])
    for specs in (["server"], ["torch", "server"]):
        assert verdicts(plan(*specs)) == {"server": ("0.2", "gpu"), "torch": ("2.98.0", "gpu")}


def test_a_package_whose_framework_does_not_fit_goes_back_with_it():
    torch("2.98.0", sass=(60, 80)), torch("2.99.0", sass=(80,))
    plain("server", "0.1", requires=["torch==2.98.0"]), plain("server", "0.2", requires=["torch==2.99.0"])
    result = plan("server", target=GTX_1080)
    assert verdicts(result) == {"server": ("0.1", "gpu"), "torch": ("2.98.0", "gpu")}
    assert "held at 0.1: 0.2 needs torch 2.99.0, which has code for" in result.json["findings"][0]["summary"]


def test_a_package_that_imports_a_framework_and_requires_none_gets_it():
    torch("2.99.0")
    plain("models", "1.0", files={"models/__init__.py": "import torch\n"})
    result = up("models", target=A100)
    assert (result.code, verdicts(result)["torch"]) == (0, ("2.99.0", "gpu"))
    assert "so torch was added" in result.out


def test_what_does_not_import_is_not_ready():
    kernels("1.0", (80,), code="import lost_module\n")
    result = up("kernels", target=A100)
    assert (result.code, verdicts(result), Path("ongpu.lock").exists()) == (1, {"kernels": ("1.0", "broken")}, False)


def test_a_script_beside_a_package_is_not_taken_for_it():
    plain("maker-tool", "1.0", files={"maker/tool/__init__.py": "", "convert.py": "import lost_module\n"})
    result = up("maker-tool", target=A100)
    assert (result.code, result.json["imported"]) == (0, ["maker-tool"])


def test_a_package_that_opens_cuda_from_python_gets_no_tick():
    plain("tiny", "1.0", files={"tiny/__init__.py": "def start():\n    return ctypes.CDLL('libcuda.so.1')\n"})
    result = up("tiny", "--env", "new", target=A100)
    assert (result.code, verdicts(result)) == (0, {"tiny": ("1.0", "unknown")})
    kernels("1.0", (80,), requires=["tiny"])
    assert verdicts(up("kernels", "--env", "new", target=A100))["kernels"] == ("1.0", "gpu")


def test_an_import_that_needs_only_the_other_machines_driver_is_no_fault():
    kernels("1.0", (80,), code="import ctypes\nctypes.CDLL('libcuda.so.1')\n")
    result = up("kernels", target=A100)
    assert (result.code, result.causes) == (0, [])


@pytest.mark.parametrize("target", [A100, ()])
def test_a_request_with_no_gpu_package_says_just_that(target):
    plain("words", "1.0")
    result = ongpu("up", "words", *target, "--offline", "-f", "wheels", env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert (result.code, "proof" in result.out) == (0, False)
    assert result.out.startswith("· words 1.0: no GPU package")
