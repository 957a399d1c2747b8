"""Captured machines, and made-up ones before and after each fix."""

import os
from pathlib import Path

import pytest
from support.places import TESTS
from support.snapshots import (
    CARD,
    LIBCUDA,
    MODULE,
    UNLOADED,
    WINDOWS_LIBCUDA,
    healthy,
    nodes,
    nvml,
)
from support.standin import shared_library, standin_env

from ongpu._collect.machines import load_machines
from ongpu._collect.snapshot import load_snapshot, snapshot_of
from ongpu._diagnose.machine import diagnose_machine
from ongpu._probe.machine import probe_machine

MACHINES = TESTS / "fixtures" / "machines"
NOUVEAU = {"pci": [CARD | {"driver": "nouveau"}]}
WSL = {"os": "wsl", "pci": [], "running_module": None, "installed_module": None, "device_nodes": [{"path": "/dev/dxg"}]}
FAILING_WSL = WSL | {"cuda": {"status": 100}, "nvml": {"status": 9}, "gpus": []}
JETSON = {"kernel": "5.15.148-tegra", "pci": [], "running_module": None, "nvml": None, "device_nodes": []}
NVMAP = {"path": "/dev/nvmap", "major": 10, "mode": "0660", "group": "video"}
XORG, JOB = {"pid": 5, "program": "Xorg", "only_draws": True}, {"pid": 42, "program": "python"}
FEDORA = {"distro": {"id": "fedora", "version": "44"}, "tools": ["dnf", "akmods"]}


def advice(finding):
    return "\n".join(f"{step.reason} {step.command}" for step in finding.fix)


def errors(snapshot):
    return [finding for finding in diagnose_machine(snapshot) if finding.severity == "error"]


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("h200", []),
        ("h200-jax-platforms", []),
        ("h200-hidden", ["gpu-hidden"]),
        ("h200-hidden-index", ["gpu-hidden"]),
        ("h200-stub", ["driver-stub"]),
        ("h200-empty-libcuda", ["driver-missing"]),
        ("h200-uvm", ["uvm-unavailable"]),
        ("h200-device-nodes", ["device-node-wrong"]),
    ],
)
def test_a_captured_machine(name, causes):
    findings = diagnose_machine(load_snapshot(MACHINES / f"{name}.json"))
    assert [(one.cause, one.severity, one.confidence) for one in findings] == [(c, "error", "certain") for c in causes]


def test_the_folder_of_the_only_libcuda_stays_on_the_path():
    (finding,) = diagnose_machine(load_snapshot(MACHINES / "h200-empty-libcuda.json"))
    assert "LD_LIBRARY_PATH" not in advice(finding)


def test_the_drivers_routine_lines_are_no_evidence():
    log = load_snapshot(MACHINES / "h200.json").driver.kernel_log.value
    assert log
    (finding,) = diagnose_machine(healthy(cuda={"status": 3}, kernel_log=log))
    assert "NVRM" not in str(finding.evidence)


# The cause, words from its fix, what stays as it is, and what the fix takes away.
SITUATIONS = [
    ("secure-boot", "mokutil --import", {"secure_boot": True, "kernel_log": ...}, UNLOADED),
    ("secure-boot", "kmodgenca", FEDORA | {"secure_boot": True}, UNLOADED | {"kernel_log": ["Key was rejected"]}),
    ("driver-not-loaded", "dkms autoinstall", {"secure_boot": True}, UNLOADED | {"installed_module": None}),
    ("driver-not-loaded", "kernel-devel-6.8", {"tools": ["dnf", "dkms"]}, UNLOADED | {"installed_module": None}),
    ("driver-not-loaded", "akmods --force", FEDORA, UNLOADED | NOUVEAU | {"installed_module": None}),
    ("nouveau-active", "dracut", FEDORA, UNLOADED | NOUVEAU),
    (
        "driver-version-mismatch",
        "Restart",
        {},
        {"cuda": {"status": 804}, "nvml": {"status": 18}, "running_module": MODULE | {"version": "570.86.10"}},
    ),
    (
        "wsl-linux-driver",
        "ldconfig",
        WSL | {"libraries": [WINDOWS_LIBCUDA]},
        FAILING_WSL | {"libraries": [LIBCUDA, WINDOWS_LIBCUDA]},
    ),
    ("wsl-linux-driver", "In Windows", WSL | {"libraries": [WINDOWS_LIBCUDA]}, FAILING_WSL | {"libraries": [LIBCUDA]}),
    ("driver-missing", "In Windows", WSL, FAILING_WSL | {"cuda": None, "nvml": None, "libraries": []}),
    ("wsl-gpu-unsupported", "Windows itself", {"capability": "5.0"}, WSL | {"cuda": {"status": 100}}),
    (
        "gpu-powered-off",
        "echo ON",
        {"hybrid": {"bbswitch": "on"}},
        UNLOADED | {"cuda": ..., "nvml": ..., "hybrid": {"bbswitch": "off"}},
    ),
    (
        "gpu-powered-off",
        "prime-select on-demand",
        {"hybrid": {"prime": "on-demand"}},
        UNLOADED | {"gpus": [], "pci": [], "hybrid": {"prime": "intel"}, "blacklisted": {"nvidia": "/x.conf"}},
    ),
    (
        "gpu-hidden",
        "--gres=gpu:1",
        {"variables": {"SLURM_JOB_ID": "7"}},
        {"cuda": {"status": 100}, "nvml": {"status": 0}, "device_nodes": nodes(nvidia0={"accessible": False})},
    ),
    (
        "gpu-hidden",
        "unset",
        {"hybrid": {"prime": "intel"}},
        {"cuda": {"status": 100}, "variables": {"CUDA_VISIBLE_DEVICES": ""}},
    ),
    (
        "container-no-gpu-access",
        "--gpus all",
        {"container": "docker"},
        {"cuda": None, "nvml": None, "libraries": [], "device_nodes": []},
    ),
    ("fabric-manager-down", "restart", {"pci": [CARD, CARD | {"kind": "nvswitch"}]}, {"cuda": {"status": 802}}),
    ("gpu-busy", "-mig 0", nvml(mig_instances=2), {"cuda": {"status": 100}, **nvml(mig_instances=0)}),
    (
        "gpu-busy",
        "Wait",
        nvml(compute_mode="exclusive", processes=[XORG]),
        nvml(compute_mode="exclusive", processes=[JOB, XORG]),
    ),
    ("gpu-out-of-memory", "query-compute-apps", {}, nvml(memory_used=23 << 30, memory_free=9 << 20, processes=[JOB])),
    (
        "device-permission",
        "usermod -aG video",
        JETSON | {"device_nodes": [NVMAP]},
        {"gpus": [], "cuda": {"status": 801}, "device_nodes": [NVMAP | {"accessible": False}]},
    ),
    ("driver-missing", "JetPack", JETSON, {"gpus": [], "cuda": None, "libraries": []}),
]


@pytest.mark.parametrize(("cause", "words", "machine", "fault"), SITUATIONS, ids=[row[0] for row in SITUATIONS])
def test_a_situation_before_and_after_its_fix(cause, words, machine, fault):
    (finding,) = errors(healthy(**machine | fault))
    assert finding.cause == cause
    assert words in advice(finding)
    assert diagnose_machine(healthy(**machine)) == []


@pytest.mark.parametrize(("gpu", "severities"), [("3.5", ["error"]), ("5.0", ["warning"]), ("6.1", [])])
def test_old_gpus_under_wsl(gpu, severities):
    (machine,) = load_machines(gpus=[gpu], os_name="wsl")
    findings = diagnose_machine(machine.snapshot)
    assert [one.severity for one in findings if one.cause == "wsl-gpu-unsupported"] == severities


def test_more_ranks_than_gpus():
    (finding,) = diagnose_machine(healthy(variables={"LOCAL_WORLD_SIZE": "2"}))
    assert (finding.cause, finding.severity) == ("gpu-index-out-of-range", "warning")
    assert diagnose_machine(healthy(variables={"LOCAL_WORLD_SIZE": "1"})) == []


def on_a_bare_machine(env):
    """The causes where the driver's libraries are all that shows a GPU."""
    bridge = Path("sys/bus/pci/devices/0000:00:00.0")
    bridge.mkdir(parents=True, exist_ok=True)
    Path("dev").mkdir(exist_ok=True)
    snapshot = snapshot_of(probe_machine({**os.environ, **env}, os.getcwd()))
    return [finding.cause for finding in diagnose_machine(snapshot)]


@pytest.mark.parametrize("has_nvml", [True, False])
@pytest.mark.parametrize(
    ("settings", "variables", "causes"),
    [
        ({}, {}, []),
        ({}, {"CUDA_VISIBLE_DEVICES": ""}, ["gpu-hidden"]),
        ({"gpus": []}, {}, ["no-gpu"]),
        ({"cuda_error": 34}, {}, ["driver-stub"]),
        ({"cuda_error": 802}, {}, ["fabric-manager-down"]),
        ({"cuda_error": 803}, {}, ["driver-version-mismatch"]),
        ({"cuda_error": 804}, {}, ["compat-driver-unsupported"]),
        ({"cuda_error": 999}, {}, ["uvm-unavailable"]),
    ],
)
def test_the_libraries_alone_are_believed(has_nvml, settings, variables, causes):
    assert on_a_bare_machine(standin_env(nvml=has_nvml, **settings) | variables) == causes


def test_an_nvml_with_next_to_no_calls(tmp_path):
    env = standin_env(nvml=False)
    shared_library(tmp_path / "libnvidia-ml.so.1", "int nvmlInit_v2(void) { return 0; }")
    assert on_a_bare_machine(env | {"LD_LIBRARY_PATH": f"{tmp_path}:{env['LD_LIBRARY_PATH']}"}) == []
