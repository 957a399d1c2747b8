import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.binaries import fatbin, library_with_code
from support.cli import ongpu
from support.standin import standin_env


def judge(path, gpu, driver="580"):
    return ongpu("inspect", path, "--gpu", gpu, "--driver", driver, "--json")


def wheel(members, name="demo-1.0-py3-none-any.whl"):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return Path(name)


def test_without_a_gpu_it_only_describes():
    library_with_code("k.so", ["86", "100f"], ["86"], needed=["libcudart.so.12"], extra=fatbin(["90a"]))
    result = ongpu("inspect", "k.so", "--json")
    (file,) = result.json["files"]
    assert (result.code, result.json["runs"], result.json["findings"]) == (0, None, [])
    assert (file["path"], file["needed"]) == ("k.so", ["libcudart.so.12"])
    assert (file["sass"], file["ptx"]) == (["86", "90a", "100f"], ["86"])
    assert file["coverage"] == {"sass": ["86", "100f"], "ptx": ["86"], "ptx_version": "8.0"}


@pytest.mark.parametrize(
    ("gpu", "driver", "runs", "causes"),
    [
        ("RTX 4090", "535", "native", []),
        ("H100", "580", "jit", []),
        ("H100", "535", "no", ["driver-too-old"]),
        ("GTX 1080", "580", "no", ["gpu-too-old"]),
        ("A100", "470", "no", ["driver-too-old"]),
    ],
)
def test_the_verdict_takes_gpu_and_driver_together(gpu, driver, runs, causes):
    library_with_code("k.so", ["80"], ["80"], ptx_version="8.8", needed=["libcudart.so.12"])
    result = judge("k.so", gpu, driver)
    assert (result.json["runs"], result.json["files"][0]["runs"]) == (runs, runs)
    assert (result.code, result.causes) == (int(runs == "no"), causes)


def test_a_driver_that_does_not_know_the_gpu_runs_nothing():
    library_with_code("k.so", ["35", "120"])
    assert judge("k.so", "3.5", "580").causes == ["driver-too-new"]
    assert judge("k.so", "RTX 5090", "535").causes == ["driver-too-old"]


def test_several_gpus_get_the_worst_verdict():
    library_with_code("k.so", ["80"])
    result = ongpu("inspect", "k.so", "--gpu", "a100", "--gpu", "h100", "--json")
    assert (result.json["runs"], result.causes) == ("no", ["gpu-too-new"])


def test_essential_libraries_decide_when_there_are_any():
    library_with_code("lib/libtorch_cuda_linalg.so", ["80"])
    library_with_code("lib/libother.so", ["75"])
    assert judge("lib", "T4").code == 1
    library_with_code("lib/libtorch_cuda.so", ["75", "80"])
    result = judge("lib", "T4")
    assert (result.code, result.json["runs"]) == (0, "native")
    assert [finding["severity"] for finding in result.json["findings"]] == ["warning"]


def test_a_union_over_libraries_is_not_coverage():
    library_with_code("lib/libcudnn_engines_precompiled.so.9", ["61", "75"])
    library_with_code("lib/libcudnn_ops.so.9", ["75"])
    result = ongpu("inspect", "lib", "--gpu", "GTX 1080")
    assert result.code == 1
    assert result.out.startswith("✗ libcudnn_ops.so.9 has code for capability 7.5 and later; the GeForce GTX")


def test_no_gpu_code_is_never_native():
    library_with_code("cpu.so")
    library_with_code("caller.so", needed=["libcublas.so.13"])
    cpu = judge("cpu.so", "T4")
    assert (cpu.code, cpu.json["runs"], cpu.causes) == (1, "no", ["cpu-only-build"])
    assert judge("caller.so", "T4").json["runs"] is None
    assert judge("caller.so", "T4", "535").causes[0] == "driver-too-old"


def test_another_cpu_architecture_is_pointed_out():
    library_with_code("k.so", ["75"], machine="aarch64")
    assert "aarch64" in judge("k.so", "T4").json["findings"][0]["summary"]


def test_a_folder_gives_each_binary_once_and_passes_over_the_rest():
    library_with_code("lib/z/libk.so.1.2", ["80"])
    for link, target in {"libk.so": "z/libk.so.1.2", "loop": ".", "dangling.so": "gone"}.items():
        os.symlink(target, f"lib/{link}")
    Path("lib/libc.so").write_text("GROUP ( libc.so.6 )")
    Path("lib/__init__.py").touch()
    os.mkfifo("lib/pipe")
    result = ongpu("inspect", "lib", "lib/libk.so", "--json")
    assert (result.code, [file["path"] for file in result.json["files"]]) == (0, ["lib/z/libk.so.1.2"])


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("size", [0, 300])
def test_a_damaged_file_is_reported_beside_the_others(packed, size):
    good = library_with_code("lib/libtorch_cuda.so", ["75"]).read_bytes()
    Path("lib/libcut.so").write_bytes(good[:size])
    result = judge(wheel({"libcut.so": good[:size], "libtorch_cuda.so": good}) if packed else "lib", "T4")
    assert (result.code, result.json["runs"], result.causes) == (1, "no", ["library-damaged"])
    assert [(bool(file["error"]), file["runs"]) for file in result.json["files"]] == [(True, "no"), (False, "native")]


def test_a_wheel_is_read_without_installing_it():
    padding = os.urandom(1 << 20) + bytes(64 << 20)  # Past what is unpacked in memory.
    path = wheel({"demo/a.py": "", "../libk.so": library_with_code("lib/k", ["90a"]).read_bytes() + padding})
    (file,) = judge(path, "H100").json["files"]
    assert (file["path"], file["runs"]) == (f"{path}/../libk.so", "native")
    assert not Path("../libk.so").exists()


def test_a_corrupt_member_fails_its_checksum():
    path = wheel({"libk.so": library_with_code("k.so", ["80"]).read_bytes() + os.urandom(9000)})
    data = bytearray(path.read_bytes())
    data[5000] ^= 0xFF
    path.write_bytes(data)
    assert ongpu("inspect", path, "--json").causes == ["library-damaged"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.so", "No such file"),
        ("notes.txt", "not an ELF file"),
        ("empty.so", "is empty"),
        ("cut.so", "truncated"),
        ("cut.whl", "not a whole wheel"),
        ("pipe", "not a regular file"),
    ],
)
def test_a_named_file_that_cannot_be_read_is_a_bad_call(name, message):
    Path("notes.txt").write_text("hello")
    Path("empty.so").touch()
    Path("cut.so").write_bytes(library_with_code("k.so", ["80"]).read_bytes()[:-1])
    Path("cut.whl").write_bytes(wheel({"a": "b"}).read_bytes()[:40])
    os.mkfifo("pipe")
    result = ongpu("inspect", name)
    assert result.code == 2
    assert message in result.err


def test_a_zip_bomb_is_refused():
    result = ongpu("inspect", wheel({"libk.so": b"\x7fELF" + bytes(65 << 20)}))
    assert result.code == 2
    assert "past the limit" in result.err


@pytest.mark.skipif(sys.platform != "linux", reason="models glibc's loader")
def test_each_need_is_shown_with_its_copies():
    machine = os.uname().machine
    library_with_code("k.so", needed=["libx.so", "libgone\x1b.so"], runpath="$ORIGIN/own", machine=machine)
    for folder in ("own", "env"):
        library_with_code(f"{folder}/libx.so", machine=machine)
    own_path = os.environ.get("LD_LIBRARY_PATH")  # A cluster's Python may need it to start.
    result = ongpu("inspect", "k.so", env={"LD_LIBRARY_PATH": f"env:{own_path}" if own_path else "env"})
    assert [line.split() for line in result.out.splitlines()[-3:]] == [
        ["libx.so", "env/libx.so", "LD_LIBRARY_PATH"],
        [os.path.abspath("own/libx.so"), "RUNPATH;", "shadowed"],
        ["libgone\\x1b.so", "not", "found"],
    ]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="needs gcc")
def test_here_judges_this_machine_and_its_loader():
    env = standin_env(gpu="GeForce GTX 1080", capability="6.1")
    library = library_with_code("lib/libcudnn.so.1", ["60"], machine=os.uname().machine)
    assert ongpu("inspect", library, "--here", "--json", env=env).json["runs"] == "native"
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", "libcudnn.so.1"], check=True)
    command = "gcc -xc - -o app -Wl,--no-as-needed -L. -l:libcudnn.so.1"
    subprocess.run(command.split(), input=b"int main(void) { return 0; }", check=True)
    result = ongpu("inspect", "app", "--here", "--json", env=env)
    assert (result.code, result.json["runs"], result.causes[0]) == (1, "no", "cuda-library-missing")
