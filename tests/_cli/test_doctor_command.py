"""The `doctor` command as a user meets it: its words, its exit codes, --fix and --markdown."""

import getpass
import os
import pty
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support.binaries import fatbin, library_bytes, library_with_code
from support.cli import ONGPU, ongpu
from support.environments import FAKE_TORCH, new_site, put_package
from support.standin import adding_env, standin_env
from support.upping import isolate
from support.wheels import make_wheel

from ongpu._collect.interpreters import find_version
from ongpu._install.uv.process import uv_binary

GPU = "GeForce GTX 1080"
HIDDEN = {"CUDA_VISIBLE_DEVICES": "NO_DEVICE"}


def add_torch(folder, sass=(60,), code=""):
    put_package(folder, "torch", "2.7.1", code)
    (folder / "torch/version.py").write_text("__version__ = '2.7.1'\ncuda = '12.6'\n")
    library_with_code(folder / "torch/lib/libtorch_cuda.so", sass)


def tree():
    return {path: path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def packages(monkeypatch, tmp_path_factory):
    """Those of an empty ./.venv, on a machine with a GTX 1080, a home folder of its own and no index."""
    isolate(monkeypatch, tmp_path_factory.mktemp("uv"))
    Path("home").mkdir()
    for name, value in {**standin_env(), "HOME": os.path.abspath("home"), "UV_OFFLINE": "1"}.items():
        monkeypatch.setenv(name, value)
    return new_site()


def test_a_healthy_machine_gets_a_few_calm_lines(packages):
    add_torch(packages)
    result = ongpu()
    assert (result.code, result.err) == (0, "")
    assert result.out.startswith(f"✓ torch 2.7.1 should run on the {GPU}\n")
    assert result.out.endswith("not proven. To prove it:\n  ongpu verify\n")
    assert len(result.out.splitlines()) < 14
    assert ongpu("doctor").out == result.out
    assert ongpu("--json", "PyTorch").verdicts == {"torch": "gpu"}


def test_a_fault_gets_its_verdict_cause_evidence_and_graded_fix_and_nothing_changes(packages):
    add_torch(packages, sass=(75, 80))
    before = tree()
    result = ongpu("doctor", "torch")
    assert (result.code, tree()) == (1, before)
    order = [f"✗ torch 2.7.1 will not use the {GPU}", "[gpu-too-old]", "libtorch_cuda.so", "(changes the environment)"]
    assert re.match(".*".join(map(re.escape, [*order, " ongpu up torch"])), result.out, re.DOTALL), result.out
    assert "ongpu verify" not in result.out


def test_each_of_several_machines_is_judged(packages):
    add_torch(packages, sass=(90,))
    call = ["doctor", "--gpu", "h100", "--gpu", "GTX 1080", "--driver", "580"]
    result = ongpu(*call, "--json")
    assert (result.code, result.causes[0]) == (1, "gpu-too-old")
    assert [machine["ok"] for machine in result.json["machines"]] == [True, False]
    assert result.verdicts != {"torch": "gpu"}
    assert re.search(r"✓ torch.*H100.*✗ torch.*GTX 1080.*on that machine", ongpu(*call).out, re.DOTALL)


@pytest.mark.parametrize(
    "call", ["--yes", "--markdown --json", "--markdown --fix", "--fix --gpu h100", "doctor troch", "--json verify"]
)
def test_a_bad_call_is_refused(call):
    result = ongpu(*call.split())
    assert (result.code, result.err[0]) == (2, "✗")


def test_a_package_stands_for_the_framework_that_it_computes_through(packages):
    add_torch(packages)
    for name in ("keras", "six"):
        put_package(packages, name, "3.0")
    assert ongpu("doctor", "keras", "--json", "--python", ".").verdicts == {"torch": "gpu", "keras": "gpu"}
    assert ongpu("doctor", "six").code == 2


def test_a_snapshot_is_read_from_a_pipe(packages):
    add_torch(packages)
    assert ongpu("--machine", "-", "--json", stdin=ongpu("snapshot").out.encode()).verdicts == {"torch": "gpu"}


def test_a_closed_pipe_is_not_reported_as_a_fault():
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*ONGPU, "plan", "torch", "--gpu", "t4"], stdout=writer).returncode == 141
    os.close(writer)


def test_the_options_of_ongpu_itself_do_not_mean_doctor():
    assert "Verbs:" in ongpu("-h").out
    assert ongpu("--version").out.startswith("ongpu ")


@pytest.mark.parametrize("fault", [{"cuda_fault": "hang"}, {"cuda_fault": "crash"}, {"junk": "count"}], ids=str)
def test_a_bad_driver_gets_an_answer(fault, packages):
    add_torch(packages)
    result = ongpu("--json", env=standin_env(**fault), timeout=60)
    assert (result.code, result.causes[0]) == (1, "driver-unresponsive")
    assert result.verdicts != {"torch": "gpu"}


def test_a_framework_that_segfaults_is_never_imported(packages):
    add_torch(packages, sass=(75,), code="import ctypes\nopen('imported', 'w')\nctypes.string_at(0)\n")
    assert ongpu("--json").causes[0] == "gpu-too-old"
    assert not Path("imported").exists()


def test_python_2_7_is_judged(tmp_path):
    python = find_version("2.7") or pytest.skip("no Python 2.7")
    add_torch(tmp_path / "old", sass=(75,))
    result = ongpu("doctor", "torch", "--python", python, "--json", env={"PYTHONPATH": str(tmp_path / "old")})
    assert (result.causes[0], result.json["environment"]["python"][:3]) == ("gpu-too-old", "2.7")


def test_a_variable_is_tried_out_and_left_to_the_shell(packages):
    add_torch(packages)
    before = tree()
    result = ongpu("--fix", "--yes", env=HIDDEN)
    assert (result.code, tree()) == (1, before)
    assert "Your shell still has CUDA_VISIBLE_DEVICES" in result.out
    assert "That removes gpu-hidden, and then:\n    ✓ torch 2.7.1 should run" in result.out
    report = ongpu("--fix", "--json", env=HIDDEN).json
    shell = report["repair"]["shell"]
    assert (report["ok"], report["findings"][0]["cause"], shell["diagnosis"]["ok"]) == (False, "gpu-hidden", True)
    pasted = ["sh", "-c", shell["step"]["command"] + '; "$@"', "sh", *ONGPU]
    assert subprocess.run(pasted, env={**os.environ, **HIDDEN}, capture_output=True).returncode == 0


@pytest.fixture
def theanorc(packages):
    """Settings that keep Theano on the CPU."""
    put_package(packages, "Theano", "0.9.0")
    path = Path("home/.theanorc")
    path.write_bytes(b"# mine\r\n[global]\r\ndevice = cpu\r\nfloatX = float32\r\n")
    return path


def test_without_a_terminal_or_yes_nothing_changes(theanorc):
    before = tree()
    result = ongpu("--fix", stdin=b"y\n")
    assert (result.code, tree()) == (1, before)
    assert "Nothing was changed" in result.out
    assert ".theanorc" in result.err


@pytest.mark.parametrize(("answer", "is_applied"), [(b"y\n", True), (b"\n", False), (b"\x04", False)])
def test_a_terminal_is_asked(answer, is_applied, theanorc):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer + b"n\n")
    done = subprocess.run([*ONGPU, "--fix", "--json"], stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "[y/N]" in done.stderr
    assert done.stdout.startswith("{")
    assert (b"device = cpu" not in theanorc.read_bytes()) == is_applied


def test_a_settings_file_is_mended_and_backed_up(theanorc):
    before = theanorc.read_bytes()
    assert "device-not-selected" in ongpu("--json").causes
    result = ongpu("--fix", "--yes", "--json")
    assert "device-not-selected" not in result.causes
    assert Path(f"{theanorc}.ongpu-backup").read_bytes() == before
    assert theanorc.read_bytes().startswith(b"# mine\r\n[global]\r\ndevice = ")
    assert b"\r\nfloatX = float32\r\n" in theanorc.read_bytes()


def test_a_build_that_does_not_fit_is_replaced(monkeypatch):
    for name, value in adding_env(gpu="GeForce RTX 5090", capability="12.0").items():
        monkeypatch.setenv(name, value)
    planned, *libraries = ongpu("plan", "torch", "--json").json["packages"]
    for library in libraries:
        make_wheel("wheels", library["name"], library["version"])
    for folder, version, sass in (("old", "2.5.1", [90]), ("wheels", planned["version"], [120])):
        files = {
            "torch/__init__.py": FAKE_TORCH,
            "torch/version.py": "cuda = '12.6'\n",
            "torch/lib/libtorch_cuda.so": library_bytes({".nv_fatbin": fatbin(sass) * 3}),
        }
        make_wheel(folder, "torch", version, files=files)
    subprocess.run([uv_binary(), "pip", "install", "-q", "--python", ".venv", *Path("old").iterdir()], check=True)
    assert ongpu("--json").causes == ["gpu-too-new"]
    result = ongpu("--fix", "--yes", "--json", env={"UV_FIND_LINKS": os.path.abspath("wheels")})
    assert (result.code, result.causes, result.verdicts) == (0, [], {"torch": "gpu"}), result.err
    assert [step["state"] for step in result.json["repair"]["results"]] == ["done"]


def test_a_step_that_fails_is_reported(packages):
    add_torch(packages, sass=(75,))
    result = ongpu("--fix", "--yes", "--json")
    (step,) = result.json["repair"]["results"]
    assert (result.code, step["step"]["argv"][:2], step["state"]) == (1, ["ongpu", "up"], "failed")
    assert result.causes[0] == "gpu-too-old"


def test_steps_that_need_root_are_printed_and_never_run():
    Path("bin").mkdir()
    Path("bin/sudo").write_text("#!/bin/sh\ntouch ran\n")
    Path("bin/sudo").chmod(0o755)
    env = {**standin_env(cuda_error=802), "PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"}
    result = ongpu("--fix", "--yes", env=env)
    assert (result.code, Path("ran").exists()) == (1, False)
    assert all(words in result.out for words in ("sudo ", "(needs root", "Nothing was changed", "never runs them"))


def test_a_snapshot_cannot_be_fixed():
    ongpu("snapshot", "-o", "node.json")
    result = ongpu("--fix", "--yes", "--json", "--machine", "node.json")
    assert (result.code, result.json["error"]["message"][:26]) == (2, "--fix changes this machine")


def test_markdown_names_nobody_and_keeps_text_as_text(packages):
    add_torch(packages, sass=(75,))
    shutil.move(".venv", "home/wilhelmina-env")
    uuid = "GPU-8a1b2c3d-1111-2222-3333-444455556666"
    value = f"x wilhelmina bigbox7 {socket.gethostname()} {uuid}\n```\n<img src=x> @team"
    env = {"USER": "wilhelmina", "HOSTNAME": "bigbox7", "CUDA_VISIBLE_DEVICES": value}
    result = ongpu("--markdown", "--python", "home/wilhelmina-env", env=env)
    assert result.code == 1
    assert "### Error: `gpu-hidden`" in result.out
    for secret in ("wilhelmina", "bigbox7", uuid[4:12], os.environ["HOME"], f"/{getpass.getuser()}/"):
        assert secret not in result.out
    assert "<img src=x> @team" in result.out
    prose = re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", result.out, flags=re.DOTALL)
    assert not set(prose) & set("<@`[")


def test_a_failed_proof_gets_the_same_findings(packages):
    add_torch(packages, sass=(75,), code="raise RuntimeError('no kernel image')")
    diagnosed = ongpu("--json").json["findings"][0]
    findings = ongpu("verify", "--json").json["findings"]
    (finding,) = (one for one in findings if one["frameworks"] == ["torch"] and one["severity"] == "error")
    assert {**finding, "evidence": []} == {**diagnosed, "evidence": []}
    assert any("no kernel image" in line for line in finding["evidence"])
