"""`bench`, with a stand-in driver whose clock is made up, so that every figure is known."""

import json
import os
import pty
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.cli import ONGPU, ongpu
from support.environments import FAKE_TIMED_TORCH, new_site, put_package
from support.standin import copying_env
from uv import find_uv_bin

from ongpu._collect.interpreters import find_version
from ongpu._probe.bundle import bundle

GPU = "GeForce GTX 1080"
TWO = [(GPU, "6.1"), ("Tesla T4", "7.5")]
MIB = 1 << 20


@pytest.fixture
def site():
    """The packages of ./.venv, which holds the made-up torch."""
    site = new_site()
    put_package(site, "torch", code=FAKE_TIMED_TORCH)
    return site


def rates(gpu, key="bytes_per_second"):
    return {(one["direction"], one["memory"]): one[key] and round(one[key] / 1e9, 1) for one in gpu["transfers"]}


def flags(result):
    return [(finding["cause"], finding["severity"]) for finding in result.json["findings"]]


def test_facts_medians_and_limits():
    result = ongpu("bench", "driver", "--json", env=copying_env(COPYING_FREE=20))
    (gpu,) = result.json["gpus"]
    assert (result.code, flags(result), gpu["index"], gpu["facts"]["cores"]) == (0, [], 0, 2560)
    assert rates(gpu) == {
        ("to_device", "pinned"): 3,
        ("from_device", "pinned"): 3.5,
        ("to_device", "pageable"): 1,
        ("from_device", "pageable"): 1.5,
        ("on_device", "device"): 240,
    }
    assert list(rates(gpu, "limit").values()) == [15.8] * 4 + [320]
    assert {one["size"] for one in gpu["transfers"]} == {4 * MIB}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"link_width": 4}, [("pcie-link-slow", "warning")]),
        ({"link_width": 8}, [("pcie-link-slow", "note")]),
        ({"link_width": 8, "gpu": "Tesla P100"}, [("pcie-link-slow", "warning")]),
        (
            {"SENSING_GENERATION": 1, "SENSING_REASONS": 0x20},
            [("gpu-throttled", "warning"), ("pcie-link-slow", "warning")],
        ),
        ({"SENSING_REASONS": 0x4, "SENSING_CLOCK": 600}, [("gpu-throttled", "warning")]),
        ({"SENSING_REASONS": 0x4, "SENSING_SCRUBS_FOR": 3}, []),
        ({"SENSING_USE": 97, "holder": 1}, [("gpu-shared", "warning")]),
        ({"holder": 1}, [("gpu-shared", "note")]),
    ],
)
def test_what_holds_a_gpu_back_is_flagged_and_is_no_failure(options, expected):
    result = ongpu("bench", "driver", "--json", env=copying_env(**options))
    assert (result.code, flags(result)) == (0, expected)


@pytest.mark.parametrize(("attribute", "memory_limit"), [(86, 320), (18, None)], ids=["nvlink", "integrated"])
def test_a_gpu_off_pcie_has_no_link_to_flag(attribute, memory_limit):
    result = ongpu("bench", "driver", "--json", env=copying_env(link_width=4, COPYING_FEATURE=attribute))
    assert flags(result) == []
    assert list(rates(result.json["gpus"][0], "limit").values()) == [None] * 4 + [memory_limit]


def test_what_could_not_be_measured_is_said():
    result = ongpu("bench", "driver", env=copying_env(COPYING_NO_PINNING=1, nvml_error=999))
    assert result.code == 0
    assert all(words in result.out for words in ("no pinned memory", "Throttling could not be checked", "1.5 GB/s"))


@pytest.mark.parametrize(
    ("options", "cause", "words"),
    [
        ({"CUDA_VISIBLE_DEVICES": "NO_DEVICE"}, "gpu-hidden", "CUDA_VISIBLE_DEVICES"),
        ({"COPYING_DROPS": 16}, "proof-failed", "differ from those that were sent"),
        ({"COPYING_FREE": 2}, "proof-failed", "too little GPU memory"),
        ({"COPYING_HANGS_ON": 0}, "proof-failed", "did not answer in time"),
    ],
)
def test_with_no_usable_gpu_it_says_why(site, options, cause, words):
    result = ongpu("bench", "--json", "--timeout", 2, env=copying_env(**options))
    assert (result.code, result.causes[0], result.json["frameworks"]) == (1, cause, [])
    assert words in json.dumps(result.json["findings"])


def test_a_gpu_that_crashes_keeps_the_others_results(site):
    result = ongpu("bench", "--json", env=copying_env(gpus=TWO, COPYING_CRASHES_ON=1))
    good, bad = result.json["gpus"]
    assert (result.code, len(good["transfers"]), len(bad["transfers"])) == (1, 5, 2)
    assert "SIGABRT" in bad["error"]
    assert result.json["frameworks"][0]["device"] == GPU


def test_devices_chooses_for_the_frameworks_too(site):
    result = ongpu("bench", "--json", "--devices", 1, env=copying_env(gpus=TWO))
    assert [(gpu["index"], gpu["name"]) for gpu in result.json["gpus"]] == [(1, "Tesla T4")]
    assert Path("events").read_text().splitlines() == ["import torch 1", "gpu torch 1"]


@pytest.mark.parametrize("args", [["--devices", "7"], ["--devices", "a;b"], ["troch"], ["--python", "nowhere"]])
def test_a_bad_call_is_refused(site, args):
    assert ongpu("bench", *args, env=copying_env()).code == 2


@pytest.mark.parametrize("python", [None, "2.7"])
def test_a_framework_is_timed_by_its_events(site, python):
    interpreter = find_version(python) if python else ".venv"
    if not interpreter:
        pytest.skip(f"no Python {python}")
    result = ongpu("bench", "torch", "--json", "--python", interpreter, env=copying_env(PYTHONPATH=site))
    exp, product = result.json["frameworks"][0]["results"]
    assert (result.code, exp["size"], exp["repeats"], exp["largest_difference"]) == (0, 230400, 1000, 0)
    assert [exp["gpu"]["seconds"], product["gpu"]["seconds"]] == pytest.approx([0.004, 0.002])
    assert product["speedup"] == pytest.approx(product["cpu"]["seconds"] / 0.002)
    assert (product["size"], product["largest_difference"]) == (256, 2**-12)  # As little memory is free.


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("crash", "SIGSEGV, during the matrix product on the GPU"),
        ("hang", "did not end within 2 s"),
        ("wrong", "wrong answer"),
        ("nan", "wrong answer"),
        ("fallback", "ran on the CPU"),
    ],
)
def test_a_framework_that_fails_keeps_what_it_had_measured(site, fault, words):
    result = ongpu("bench", "--json", "--timeout", 2 if fault == "hang" else 60, env=copying_env(FAKE_TORCH=fault))
    (torch,) = result.json["frameworks"]
    assert (result.code, torch["ok"]) == (1, False)
    assert words in torch["detail"]
    assert [bool(one["speedup"]) for one in torch["results"]] == [True, False]


def test_an_import_that_hangs_is_stopped(site):
    result = ongpu("bench", "--json", "--timeout", 2, env=copying_env(FAKE_TORCH="import-hang"))
    assert "did not end within 2 s, during its import" in result.json["frameworks"][0]["detail"]


def test_a_cpu_build_has_no_speedup(site):
    result = ongpu("bench", "--json", env=copying_env(FAKE_TORCH="cpu-build"))
    (torch,) = result.json["frameworks"]
    assert (result.code, torch["device"], [one["gpu"] for one in torch["results"]]) == (1, "cpu", [None, None])
    assert "cpu-only-build" in result.causes


def test_a_broken_or_missing_framework_does_not_stop_the_others(site):
    put_package(site, "jax", code="import os; os.abort()")
    result = ongpu("bench", "jax", "cupy", "torch", "--json", env=copying_env())
    assert [(one["name"], one["ok"]) for one in result.json["frameworks"]] == [
        ("jax", False),
        ("cupy", False),
        ("torch", True),
    ]
    assert result.code == 1
    assert "not-installed" in result.causes


def test_bars_are_drawn_only_in_a_terminal(site):
    piped = ongpu("bench", env=copying_env()).out
    assert "75% of 320.0" in piped
    assert not {"█", "\x1b"} & set(piped)
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as its_end:
        subprocess.run([*ONGPU, "bench", "driver"], env={**os.environ, **copying_env()}, stdout=its_end, check=True)
        assert "█" * 15 + "·" * 5 in terminal.read(1 << 16).decode()


def test_the_brief_measurement_travels_to_a_bare_python():
    entry = "from ongpu_probe.bench import measure_gpus\nprint(json.dumps(measure_gpus(brief=True)))"
    argv = [find_version("3.6") or sys.executable, "-I", "-S", "-"]
    output = subprocess.check_output(argv, input=bundle(entry), text=True, env={**os.environ, **copying_env()})
    assert list(rates(json.loads(output)["gpus"][0]).values()) == [240, 3, 3.5]


@pytest.mark.network
@pytest.mark.parametrize(
    "framework",
    [
        "onnxruntime",
        *(pytest.param(name, marks=pytest.mark.heavy) for name in ("jax", "pytensor", "tensorflow", "torch")),
    ],
)
def test_a_real_framework_on_the_cpu(framework):
    uv = [find_uv_bin(), "--quiet", "--system-certs"]
    subprocess.run([*uv, "venv", "--python", sys.executable], check=True)
    if subprocess.run([*uv, "pip", "install", "--python", Path(".venv").absolute(), framework]).returncode:
        pytest.skip(f"cannot install {framework}")
    (measured,) = ongpu("bench", framework, "--json", env=copying_env()).json["frameworks"]
    assert (measured["device"], [one["operation"] for one in measured["results"]]) == ("cpu", ["exp", "matmul"])


@pytest.mark.gpu
@pytest.mark.parametrize("framework", ["torch", "jax", "cupy"])
def test_a_real_framework_on_the_gpu(framework):
    if not find_spec(framework):
        pytest.skip(f"{framework} is not installed beside the tests")
    result = ongpu("bench", framework, "--python", sys.executable, "--json")
    assert result.code == 0, result.out
    assert all(one["speedup"] for one in result.json["frameworks"][0]["results"])
