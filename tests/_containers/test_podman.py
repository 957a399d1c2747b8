"""Containers on real podman, with the stand-in driver as the host's."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.cli import ONGPU
from support.places import TESTS
from support.podman import BARE, PYTHON, Host

pytestmark = pytest.mark.system

GPU = "GeForce GTX 1080"
THREE = [(GPU, "6.1"), ("Tesla T4", "7.5"), ("Tesla T4", "7.5")]
ASK_DRIVER = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"


def last_json(result):
    return json.loads(result.out.splitlines()[-1])


@pytest.mark.parametrize(("cdi", "way"), [("0.5.0", "cdi"), (None, "mounts")])
def test_the_driver_arrives(cdi, way):
    host = Host(cdi=cdi)
    by_hand = f'podman run --rm $("$@" container args --for podman) {PYTHON} python3 -c "{ASK_DRIVER}"'
    assert host.run("sh", "-c", by_hand, "sh", *ONGPU).out == "0\n"
    result = host.ongpu("container", "run", BARE, "--json", "--", "sh", "-c", "cat; exit 7", stdin=b"fed")
    report = last_json(result)
    assert (result.code, result.out.splitlines()[0]) == (7, "fed")
    assert (report["way"], report["verdict"], report["gpus"]) == (way, "arrived", [GPU])


@pytest.mark.parametrize("cdi", ["0.5.0", None])
def test_only_the_chosen_devices_arrive(cdi):
    host = Host(cdi=cdi, gpus=THREE)
    result = host.ongpu("container", "run", BARE, "--devices", "2,0", "sh", "-e", "-c", "echo /dev/nvidia[0-9]")
    assert result.out == "/dev/nvidia0 /dev/nvidia2\n"


def test_cpu_hides_the_gpu_and_keeps_the_driver():
    assert Host().ongpu("container", "run", PYTHON, "--cpu", "--", "python3", "-c", ASK_DRIVER).out == "100\n"


def test_an_engine_that_gives_nothing_is_caught():
    host = Host(cdi="0.5.0")
    spec = json.loads(host.spec.read_text())
    nothing = {"env": ["NVIDIA_VISIBLE_DEVICES=void"]}
    host.spec.write_text(
        json.dumps(spec | {"containerEdits": {}, "devices": [{"name": "all", "containerEdits": nothing}]})
    )
    assert "nvidia" not in host.podman("run", "--rm", "--device", "nvidia.com/gpu=all", BARE, "ls", "/dev")
    job = ("-v", ".:/work", "--", "touch", "/work/ran")
    result = host.ongpu("container", "run", BARE, "--json", *job)
    assert (result.code, result.causes, Path("ran").exists()) == (122, ["container-no-gpu-access"], False)
    assert "--via mounts" in result.err
    for verb in ("doctor", "verify"):
        assert host.ongpu(verb, "--image", PYTHON, "--json").causes == ["container-no-gpu-access"]
    assert (host.ongpu("container", "run", BARE, "--via", "mounts", *job).code, Path("ran").exists()) == (0, True)


@pytest.mark.parametrize(("version", "words"), [("0.7.0", "cannot read"), ("0.5.0", "which is gone")])
def test_a_spec_that_podman_cannot_use_is_diagnosed_and_passed_over(version, words):
    host = Host(cdi=version)
    if words == "which is gone":
        host.spec.write_text(host.spec.read_text().replace("580.65.06", "570.86.10"))
    elif host.run("podman", "run", "--rm", "--device", "nvidia.com/gpu=all", BARE, "true").code == 0:
        pytest.skip("this podman reads the newer format")
    assert host.run("podman", "run", "--rm", "--device", "nvidia.com/gpu=all", BARE, "true").code != 0
    (finding,) = (one for one in host.ongpu("doctor", "--json").json["findings"] if one["severity"] != "note")
    assert (finding["cause"], words in finding["evidence"][0]) == ("container-toolkit-missing", True)
    assert last_json(host.ongpu("container", "run", BARE, "--json", "--", "true"))["way"] == "mounts"


def test_an_engine_that_starts_nothing_is_quoted():
    host = Host(cdi="0.5.0")
    (host.folder / "dev/nvidia-uvm-tools").unlink()
    for call, code in [(("container", "run", BARE), 122), (("verify", "--image", BARE), 1)]:
        result = host.ongpu(*call, "--json")
        assert (result.code, "container-toolkit-missing" in result.causes) == (code, True)
        assert "/dev/nvidia-uvm-tools" in result.json["error"]["message"]


def test_where_ongpu_cannot_be_lent_the_images_python_is_asked():
    host = Host(cdi="0.5.0")
    host.build("localhost/closed", f"FROM {PYTHON}\nRUN touch /.ongpu")
    assert last_json(host.ongpu("container", "run", "localhost/closed", "--json", "true"))["gpus"] == [GPU]
    result = host.ongpu("doctor", "torch", "--image", "localhost/closed", "--json")
    assert (result.code, result.json["frameworks"][0]["verdict"]) == (1, "unknown")


def test_an_engines_argument_that_may_hide_the_gpu_is_not_passed_as_checked():
    host = Host(cdi="0.5.0")
    for option, verdict, causes in (
        ("--shm-size=1g", "arrived", []),
        ("--engine-arg=--env=CUDA_VISIBLE_DEVICES=-1", "unchecked", ["could-not-check"]),
    ):
        result = host.ongpu("container", "run", BARE, option, "--json", "--", "true")
        assert (result.code, result.json["verdict"], result.causes) == (0, verdict, causes)


def test_a_fault_of_the_host_comes_first():
    result = Host(cuda_error=803).ongpu("container", "run", BARE, "--json", "--", "true")
    assert (result.code, result.causes[0]) == (122, "driver-version-mismatch")


def test_a_driver_baked_into_the_image_is_found():
    host = Host(cdi="0.5.0")
    host.build("localhost/baked", f"FROM {BARE}\nRUN mkdir /old && touch /old/libcuda.so.1\nENV LD_LIBRARY_PATH=/old")
    result = host.ongpu("container", "run", "localhost/baked", "--", "true")
    assert (result.code, "/old/libcuda.so.1" in result.err) == (122, True)


def test_doctor_and_verify_judge_the_images_frameworks():
    host = Host(adds=True)
    shutil.copy(TESTS / "support" / "fake_torch.py", "torch.py")
    Path("version.py").write_text("__version__ = '2.5.1+cpu'\ncuda = None\n")
    site = "/usr/lib/python3/dist-packages/torch"
    lines = f'COPY torch.py {site}/__init__.py\nCOPY version.py {site}/\nUSER 1234\nENTRYPOINT ["false"]'
    host.build("localhost/torch", f"FROM {PYTHON}\n{lines}")
    result = host.ongpu("doctor", "--image", "localhost/torch", "--json")
    assert (result.code, result.causes, result.json["frameworks"][0]["verdict"]) == (1, ["cpu-only-build"], "cpu")
    assert result.json["findings"][0]["fix"][0]["reason"].startswith("In the image: ")
    elsewhere = host.ongpu("doctor", "--image", "localhost/torch", "--gpu", "h100", "--driver", "580", "--json")
    assert (elsewhere.causes, "H100" in elsewhere.json["gpus"][0]["name"]) == (["cpu-only-build"], True)
    proofs = host.ongpu("verify", "--image", "localhost/torch", "--json").json["proofs"]
    assert [(one["framework"], one["ok"]) for one in proofs] == [("driver", True), ("torch", True)]


def test_an_image_with_no_python_and_no_shell():
    host = Host(cdi="0.5.0", adds=True)
    host.build("localhost/empty", f'FROM {BARE}\nRUN ["rm", "-r", "/usr/bin"]')
    result = host.ongpu("verify", "--image", "localhost/empty", "--json")
    assert (result.code, result.json["proofs"][0]["device"]) == (0, GPU)
    result = host.ongpu("doctor", "torch", "--image", "localhost/empty", "--json")
    assert (result.code, result.json["frameworks"][0]["verdict"]) == (1, "unknown")
    assert "no Python" in result.json["unchecked"][0]


def test_an_image_on_musl_is_not_passed_on_the_lent_glibc():
    host = Host(adds=True)
    host.import_image("localhost/musl", {"/lib/ld-musl-x86_64.so.1": __file__})
    result = host.ongpu("verify", "--image", "localhost/musl", "--json")
    assert (result.code, result.causes) == (1, ["library-missing"])


def test_names_and_paths_stay_data():
    host, folder = Host(driver_folder="a 'b' \"c\",$d"), Path('x:y, "z" $(id)')
    folder.mkdir()
    (folder / "file").write_text("read\n")
    options = ("-v", f"{folder}:/w:ro", "-w", "/w", "-e", "A=$(id) b", "-e", "SECRET")
    script = 'cat file; echo "$A $SECRET"; touch file'
    result = host.ongpu("container", "run", BARE, "--json", *options, "--", "sh", "-c", script, env={"SECRET": "s3"})
    assert result.out.splitlines()[:2] == ["read", "$(id) b s3"]
    assert "Read-only" in result.err
    assert [word for word in last_json(result)["argv"] if word.startswith("SECRET")] == ["SECRET"]
    for name in ("localhost/absent", "Not A Name"):
        assert host.ongpu("container", "run", name).code == 2
    assert host.ongpu("doctor", "--image=--help").code == 2


def test_a_signal_reaches_the_job_and_no_container_is_left():
    host = Host()
    # podman begins to pass signals on only a moment after the container has started.
    script = "trap 'exit 9' TERM; sleep 2; echo ready; sleep 60 & wait"
    command = host.command(*ONGPU, "container", "run", BARE, "--", "sh", "-c", script)
    with subprocess.Popen(command, env=host.variables(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"ready\n"
        job.send_signal(signal.SIGTERM)
        assert job.wait(30) == 9
    assert host.podman("ps", "--all", "--quiet") == ""
