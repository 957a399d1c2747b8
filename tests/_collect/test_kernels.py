"""In a notebook, the kernel's environment is the one that is meant, and --kernel names any other."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from support.cli import ongpu
from support.stacks import card, empty_environment, install, plain, torch
from support.upping import uv

A100 = ("--gpu", "a100", "--driver", "580")
LAUNCH = """
import json, sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="train")
def output_of(cell):
    parts = []
    client.execute_interactive(cell, timeout=120, output_hook=lambda got: parts.append(got["content"].get("text", "")))
    return "".join(parts)
try:
    print(json.dumps([output_of(cell) for cell in sys.argv[1:]]))
finally:
    manager.shutdown_kernel(now=True)
"""


@pytest.fixture(autouse=True)
def _own_kernels(monkeypatch, tmp_path):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    for name in ("JUPYTER_PATH", "JUPYTER_PREFER_ENV_PATH", "JPY_PARENT_PID"):
        monkeypatch.delenv(name, raising=False)


def kernelspec(name, program, folder="jupyter", **more):
    file = Path(folder, "kernels", name, "kernel.json")
    file.parent.mkdir(parents=True)
    argv = [str(program), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    file.write_text(json.dumps({"argv": argv, "display_name": name, "language": "python", **more}))
    return file


@pytest.mark.network
def test_a_real_kernel_is_judged_and_not_its_launcher(monkeypatch, tmp_path):
    for name, package, build in (("lab", "jupyter_client", torch()), ("train", "ipykernel", torch("2.7.0", None))):
        venv.create(name, symlinks=True)
        uv("pip", "install", "--python", name, package, build)
    kernelspec("train", tmp_path / "train/bin/python")
    kernelspec("lab", "python", "lab/share/jupyter")
    plain("words", "1.0")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "lab"))
    monkeypatch.setenv("PATH", f"{tmp_path}/lab/bin", prepend=":")
    start = f"{sys.executable} -m ongpu"
    doctor = f"{start} doctor {' '.join(A100)} --json"
    cells = [
        f"!{doctor}",
        f"!{doctor} --kernel lab",
        f"!{start} run --cpu -- python -c 'import sys; print(sys.prefix)'",
        f"!{start} up words {' '.join(A100)} --offline -f wheels",
        f"!. .venv/bin/activate && {doctor}",
    ]
    done = subprocess.run(["lab/bin/python", "-c", LAUNCH, *cells], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    own, named, job, installed, activated = json.loads(done.stdout)
    assert [(found["name"], found["verdict"]) for found in json.loads(own)["frameworks"]] == [("torch", "cpu")]
    assert str(tmp_path / "train") in json.loads(own)["findings"][0]["fix"][0]["argv"]
    assert json.loads(named)["frameworks"][0]["verdict"] == "gpu"
    assert str(tmp_path / "train") in job
    assert f"ongpu up words --env {tmp_path}/train" in installed
    assert json.loads(activated)["environment"]["prefix"] == str(tmp_path / ".venv")


def test_a_terminal_of_jupyterlab_is_no_kernel_even_if_a_notebook_started_the_server(monkeypatch, tmp_path):
    for name in ("active", "train"):
        venv.create(name, symlinks=True)
    for name in ("ipykernel_launcher.py", "jupyter-lab"):
        Path(name).write_text("import subprocess, sys\nsubprocess.run(sys.argv[1:])\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    kernel, doctor = ["train/bin/python", "-m", "ipykernel_launcher"], [sys.executable, "-m", "ongpu", *A100, "--json"]
    for between, meant in (([], "train"), (["train/bin/python", "jupyter-lab"], "active")):
        printed = subprocess.run([*kernel, *between, *doctor], capture_output=True).stdout
        assert json.loads(printed)["environment"]["prefix"] == str(tmp_path / meant)


def test_a_named_kernel_brings_its_variables(monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)
    install(torch())
    kernelspec("Plain", tmp_path / ".venv/bin/python")
    kernelspec("hidden", tmp_path / ".venv/bin/python", env={"CUDA_VISIBLE_DEVICES": "${WANTED}"})
    healthy = ongpu("doctor", "--kernel", "plain", env=card())
    assert (healthy.code, "ongpu verify --kernel plain" in healthy.out) == (0, True)
    assert ongpu("doctor", "--kernel", "hidden", "--json", env={**card(), "WANTED": "-1"}).causes == ["gpu-hidden"]


def test_a_kernel_that_cannot_be_judged_is_a_clear_error(tmp_path):
    kernelspec("gone", tmp_path / "gone/bin/python")
    kernelspec("wrapped", "conda")
    kernelspec("ir", "R", language="R")
    kernelspec("damaged", "python").write_text("{")
    for name, words in {
        "other": "damaged, gone, ir",
        "gone": "which is gone",
        "wrapped": "starts through conda",
        "ir": "does not run Python",
        "damaged": "is not a kernelspec",
    }.items():
        result = ongpu("doctor", "--kernel", name)
        assert (result.code, words in result.err) == (2, True), result.err
    assert "names the environment" in ongpu("up", "torch", "--kernel", "gone", "--env", "x").err
