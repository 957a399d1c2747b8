"""`ongpu snapshot` against the stand-in driver, and what is done with a snapshot afterwards."""

import glob
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import ongpu
from support.places import TESTS
from support.standin import standin_env

from ongpu._collect.snapshot import load_snapshot, snapshot_of
from ongpu._model.errors import InputError
from ongpu._probe.bundle import bundle
from ongpu._probe.child import run_child
from ongpu._probe.machine import probe_machine
from ongpu._probe.redact import Redactor
from ongpu._probe.variables import read_variables

TWO = [("Tesla T4", "7.5"), ("NVIDIA A10", "8.6")]


def probe(env, time_limit=7):
    return snapshot_of(probe_machine({**os.environ, **env}, os.getcwd(), time_limit))


def test_the_output_is_safe_to_post_and_loads_in_any_encoding():
    env = {**standin_env(gpus=TWO), "CUDA_VISIBLE_DEVICES": "GPU-a15a5a", "NVIDIA_API_KEY": "hunter2"}
    result = ongpu("snapshot", "-o", "node.json", "--json", env=env)
    assert (result.code, result.json["schema"]) == (0, 1)
    assert not any(secret in result.out for secret in ("hunter2", "a15a5a"))
    saved = load_snapshot("node.json")
    assert [(gpu.capability, gpu.visible) for gpu in saved.gpus[:2]] == [("7.5", False), ("8.6", True)]
    for encoding in ("utf-8-sig", "utf-16"):
        Path("other.json").write_bytes(result.out.replace("\n", "\r\n").encode(encoding))
        assert load_snapshot("other.json") == saved


@pytest.mark.parametrize("faults", [{}, {"old": True}, {"nvml": False}, {"cuda_fault": "noise"}])
def test_a_working_driver(faults):
    snapshot = probe(standin_env(gpus=TWO, driver="535.183.01", **faults))
    assert [(gpu.name, gpu.capability, gpu.visible) for gpu in snapshot.gpus] == [(*gpu, True) for gpu in TWO]
    assert (snapshot.driver.version.value, snapshot.driver.cuda.value.version) == ("535.183.01", "12.2")


@pytest.mark.parametrize(
    "faults",
    [{"cuda_fault": fault, "nvml_fault": fault} for fault in ("hang", "grandchild", "crash", "exit")]
    + [{"junk": what} for what in ("status", "count", "version", "capability", "name")],
)
def test_a_misbehaving_driver_is_unknown(faults):
    driver = probe(standin_env(**faults), time_limit=2).driver
    assert driver.cuda.is_unknown
    assert driver.nvml.is_unknown
    assert set(driver.unresponsive) == {"cuda", "nvml"}


def test_a_suspect_variable_is_tried_without():
    driver = probe({**standin_env(), "CUDA_VISIBLE_DEVICES": "NO_DEVICE"}).driver
    assert driver.cuda.value.status == 100
    assert driver.cuda_without["CUDA_VISIBLE_DEVICES"].devices[0].capability == "6.1"


def test_nvml_details():
    (gpu,) = probe(standin_env(mig=2, compute_mode=3, memory_used=100, holder=42)).driver.nvml.value.devices
    assert (gpu.mig_instances, gpu.compute_mode, gpu.memory_used) == (2, "exclusive", 100 << 20)
    assert [(one.pid, one.memory) for one in gpu.processes] == [(42, 100 << 20)]


def test_stub_and_empty_libraries(tmp_path):
    assert probe(standin_env(cuda_error=34)).driver.libraries.value[0].kind == "stub"
    (tmp_path / "libcuda.so.1").touch()
    driver = probe({"LD_LIBRARY_PATH": f"{tmp_path}:{standin_env()['LD_LIBRARY_PATH']}"}).driver
    assert driver.cuda.is_absent
    assert [copy.damage for copy in driver.libraries.value[:2]] == ["is empty", None]


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (
            "/home/al/lib:/usr/local/lib:/scratch/al/x:/home/alan/y",
            "~/lib:/usr/local/lib:/scratch/<user>/x:/home/<user>/y",
        ),
        ("all", "all"),
        ("/mnt/c/Users/Al Smith/bin", "/mnt/c/Users/<user>/bin"),
        ("/data/node7/x", "/data/<host>/x"),
        ("GPU-8932f937-d72c,GPU-11aa,0", "GPU-<id1>,GPU-<id2>,0"),
        ("--to=https://me:pw@example.org/x --token=abc", "--to=https://<hidden> --token=<hidden>"),
    ],
)
def test_redaction(text, clean):
    assert Redactor(["al"], ["/home/al"], ["node7"]).clean({"variables": {"X": text}}) == {"variables": {"X": clean}}


def test_common_names_change_no_other_text():
    facts = {"reason": "needs root", "id": "ubuntu", "path": "/dev/nvidia0"}
    assert Redactor(["root", "nvidia"], ["/root"], ["ubuntu"]).clean(facts) == facts


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"format": "other"}, "not a snapshot"),
        ({"version": 2, "gpus": 1}, "format version 2"),
        ({"gpus": [{"name": "a", "capability": "x"}]}, "not a compute capability"),
        ({"driver": {"version": {"state": "present"}}}, "has no value"),
        ({"gpus": 1}, "damaged"),
    ],
)
def test_bad_snapshots_are_refused(body, words):
    Path("bad.json").write_text(json.dumps({"format": "ongpu-snapshot", "version": 1, **body}))
    with pytest.raises(InputError, match=words):
        load_snapshot("bad.json")


@pytest.mark.parametrize("old", [False, True])
def test_the_probe_travels_as_one_script(old):
    installed = glob.glob(os.path.expanduser("~/.pyenv/versions/3.6*/bin/python"))
    python = next(iter(installed), shutil.which("python3.6")) if old else sys.executable
    if not python:
        pytest.skip("no Python 3.6")
    Path("json.py").write_text("raise SystemExit(9)")
    env = {**os.environ, **standin_env(), "JAX_PLATFORMS": "cpu", "JAX_API_KEY": "private"}
    done = subprocess.run([python, "-S", "-"], input=bundle(), env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    snapshot = snapshot_of(json.loads(done.stdout))
    assert snapshot.gpus[0].capability == "6.1"
    for recorded in (snapshot.variables, read_variables(env)):  # A package's folder lists the one, and not the other.
        assert [name for name in recorded if name.startswith("JAX_")] == ["JAX_PLATFORMS"]


def test_children_that_are_missing_or_late():
    assert run_child(["./no-such-program"], 5).status == 127
    assert run_child([sys.executable, "-c", "import time; time.sleep(60)"], 0.2).timed_out


@pytest.mark.parametrize("path", sorted(TESTS.glob("fixtures/machines/h200*.json")), ids=lambda p: p.stem)
def test_snapshots_of_a_real_machine_load_and_merge_alike(path):
    saved, merged = load_snapshot(path), snapshot_of(json.loads(path.read_text()))
    assert (merged.gpus, merged.driver.version) == (saved.gpus, saved.driver.version)
    assert [gpu.capability for gpu in saved.gpus] == ["9.0"]
