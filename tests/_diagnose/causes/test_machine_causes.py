import importlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.snapshots import (
    CARD,
    DENIED,
    LIBCUDA,
    MODULE,
    NULL,
    UNLOADED,
    WINDOWS_LIBCUDA,
    WORKING,
    healthy,
    nodes,
    nvml,
)
from support.standin import standin_env

from ongpu._collect.snapshot import take_snapshot
from ongpu._diagnose.cause import causes
from ongpu._diagnose.driver_fix import driver_fix
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.ranking import follows_from
from ongpu._model.finding import has_error
from ongpu._model.snapshot import Distro

NO_DEVICE, UNKNOWN = {"status": 100}, {"status": 999}
BARE = UNLOADED | {"cuda": None, "nvml": None, "version": None, "installed_module": None, "libraries": []}
STUB = {"path": "/cuda/stubs/libcuda.so.1", "found_by": "LD_LIBRARY_PATH", "kind": "stub"}
COMPAT = {"path": "/cuda/compat/libcuda.so.1", "found_by": "LD_LIBRARY_PATH", "kind": "compat"}


# The cause, what is planted, and words from its finding or fix.
ERRORS = [
    ("no-gpu", BARE | {"gpus": [], "pci": [CARD | {"vendor": "1002"}]}, "an AMD GPU"),
    ("no-gpu", UNLOADED | {"gpus": [], "pci": []}, "--or-cpu"),
    ("gpu-powered-off", UNLOADED | {"hybrid": {"prime": "intel"}}, "sudo prime-select on-demand"),
    ("gpu-powered-off", UNLOADED | {"cuda": ..., "hybrid": {"bbswitch": "off", "tools": ["optirun"]}}, "optirun bash"),
    ("gpu-hidden", {"cuda": NO_DEVICE, "variables": {"CUDA_VISIBLE_DEVICES": "1"}}, "unset CUDA_VISIBLE_DEVICES"),
    ("gpu-hidden", {"cuda": NO_DEVICE, "variables": {"SLURM_JOB_ID": "7"}}, "--gres=gpu:1"),
    ("gpu-lost", {"cuda": UNKNOWN, **nvml(status=15)}, "lost GPU 0"),
    ("gpu-busy", nvml(compute_mode="exclusive", processes=[{"pid": 42}]), "process 42"),
    ("gpu-busy", {"cuda": NO_DEVICE, **nvml(mig_instances=0)}, "sudo nvidia-smi -i 0 -mig 0"),
    ("gpu-out-of-memory", nvml(memory_used=24 << 30, processes=[{"pid": 7, "program": "jupyter"}]), "7 (jupyter)"),
    ("gpu-passed-through", UNLOADED | {"pci": [CARD | {"driver": "vfio-pci"}]}, "vfio-pci"),
    ("driver-missing", BARE, "nvidia-driver-580-open"),
    ("driver-missing", {"cuda": None, "libraries": [LIBCUDA | {"damage": "empty"}]}, "libcuda.so.1: empty"),
    (
        "driver-missing",
        {"cuda": None, "libraries": [WINDOWS_LIBCUDA | {"found_by": "disk"}]},
        "LD_LIBRARY_PATH=/usr/lib/wsl/lib",
    ),
    ("driver-not-loaded", UNLOADED, "sudo modprobe nvidia"),
    ("driver-not-loaded", UNLOADED | {"installed_module": None}, "linux-headers-6.8.0-51-generic"),
    ("driver-not-loaded", UNLOADED | {"blacklisted": {"nvidia": "/etc/modprobe.d/x.conf"}}, "x.conf"),
    ("driver-not-loaded", UNLOADED | {"container": "docker"}, "On the host"),
    ("nouveau-active", UNLOADED | {"pci": [CARD | {"driver": "nouveau"}]}, "sudo update-initramfs -u"),
    ("nouveau-active", BARE | {"pci": [CARD | {"driver": "nouveau"}]}, "nvidia-driver-580-open"),
    ("secure-boot", UNLOADED | {"secure_boot": True, "installed_module": MODULE | {"signed": False}}, "mokutil"),
    ("driver-version-mismatch", {"cuda": {"status": 803}, "running_module": {"version": "570.1"}}, "Restart"),
    ("driver-version-mismatch", {"cuda": {"status": 804}, "nvml": {"status": 18}}, "Restart"),
    ("driver-unresponsive", {"cuda": ..., "unresponsive": {"cuda": "hung"}}, "CUDA: hung"),
    ("driver-too-old", UNLOADED | {"capability": "12.0", "version": "550.1"}, "nvidia-driver-580-open"),
    ("driver-too-new", UNLOADED | {"capability": "3.5", "version": "535.1"}, "nvidia-driver-470"),
    ("driver-too-new", UNLOADED | {"capability": "6.1", "version": "590.1"}, "580 with the proprietary"),
    ("module-flavour-wrong", UNLOADED | {"capability": "6.1"}, "580 with the proprietary"),
    ("driver-stub", {"cuda": {"status": 34}, "libraries": [STUB, LIBCUDA]}, "it shadows /usr/lib/libcuda.so.1"),
    ("compat-driver-unsupported", {"cuda": {"status": 803}, "libraries": [COMPAT, LIBCUDA]}, "Take /cuda/compat out"),
    ("uvm-unavailable", {"cuda": UNKNOWN, "device_nodes": nodes(nvidia_uvm=None)}, "install nvidia-modprobe"),
    ("uvm-unavailable", {"cuda": UNKNOWN, "device_nodes": nodes(nvidia_uvm=NULL)}, "which is /dev/null"),
    ("uvm-unavailable", {"cuda": UNKNOWN}, "sudo modprobe -r nvidia_uvm"),
    ("device-node-wrong", {"cuda": NO_DEVICE, "device_nodes": nodes(nvidiactl=NULL, nvidia0=NULL)}, "/dev/nvidia0 is"),
    ("device-permission", {"cuda": NO_DEVICE, "device_nodes": nodes(nvidiactl=DENIED)}, "usermod -aG video"),
    ("fabric-manager-down", {"cuda": {"status": 802}}, "systemctl restart nvidia-fabricmanager"),
    (
        "wsl-linux-driver",
        {"os": "wsl", "cuda": NO_DEVICE, "libraries": [LIBCUDA, WINDOWS_LIBCUDA]},
        "Remove the Linux driver",
    ),
    ("driver-failed", {"cuda": {"status": 3}}, "cuInit returned 3"),
    ("could-not-check", {"cuda": ...}, "not looked at"),
    ("container-no-gpu-access", BARE | {"container": "docker", "running_module": MODULE}, "--gpus all"),
    ("container-no-gpu-access", {"container": "podman", "cuda": None, "libraries": []}, "compute,utility"),
    ("container-lost-gpu", {"container": "docker", "cuda": NO_DEVICE, "nvml": UNKNOWN}, "Restart the container"),
]


def commands(steps):
    return "\n".join(step.command for step in steps)


@pytest.mark.parametrize(("cause", "fault", "words"), ERRORS, ids=[row[0] for row in ERRORS])
def test_a_fault_has_one_root_cause(cause, fault, words):
    errors = [finding for finding in diagnose_machine(healthy(**fault)) if finding.severity == "error"]
    assert [error.cause for error in errors] == [cause]
    assert words in repr(errors[0])


@pytest.mark.parametrize(
    ("cause", "fault"),
    [
        ("gpu-index-out-of-range", {"variables": {"CUDA_VISIBLE_DEVICES": "0,1"}}),
        ("container-shm-too-small", {"container": "docker", "shared_memory": 64 << 20}),
        ("gpu-out-of-memory", nvml(memory_used=22 << 30)),
        ("gpu-lost", nvml(uncorrected_ecc_errors=2)),
        ("driver-version-mismatch", {"nvml": {"status": 18}}),
        ("driver-unresponsive", {"nvml": ..., "unresponsive": {"nvml": "hung"}}),
    ],
)
def test_what_leaves_the_gpu_usable_is_no_error(cause, fault):
    findings = diagnose_machine(healthy(**fault))
    assert [finding.cause for finding in findings] == [cause]
    assert not has_error(findings)


@pytest.mark.parametrize(
    "oddity",
    [
        {},
        {"os": "wsl", "pci": [], "device_nodes": [], "running_module": None, "installed_module": None},
        {"container": "docker", "pci": ..., "device_nodes": [], "nvml": None},
        {"secure_boot": True, "kernel_log": ["NVRM: GPU has fallen off the bus"]},
        {"hybrid": {"prime": "on-demand"}, "pci": [CARD | {"power": "suspended", "responds": False}]},
        nvml(compute_mode="exclusive", processes=[{"pid": 1, "program": "nvidia-cuda-mps-server"}]),
    ],
)
def test_no_false_alarm(oddity):
    assert diagnose_machine(healthy(**oddity)) == []


def test_symptoms_are_folded_under_their_cause():
    (finding,) = diagnose_machine(healthy(**UNLOADED | {"pci": [CARD | {"driver": "nouveau"}]}))
    assert "The driver's kernel module does not run" in finding.symptoms


@given(st.lists(st.sampled_from([fault for _, fault, _ in ERRORS]), min_size=2, max_size=4))
def test_faults_together_are_never_met_with_silence(faults):
    planted = {name: value for fault in faults for name, value in fault.items()}
    assert has_error(diagnose_machine(healthy(**planted))) or planted.get("cuda", WORKING) is WORKING


CHECKS = {"check": "case", "check_framework": "subject", "check_measured": "gpu"}


@pytest.mark.parametrize("cause", causes().values(), ids=list(causes()))
def test_every_cause_is_whole(cause):
    file = importlib.import_module(cause.module)
    assert file.CAUSE is cause
    for name, check in vars(file).items():
        if name.startswith("check"):  # A misspelt one would never be run.
            assert next(iter(check.__annotations__)) == CHECKS[name]
    assert cause.fix(Facts())
    assert set(cause.explains) <= set(causes())
    assert cause.name not in follows_from(cause.name, causes())


def test_text_from_a_snapshot_stays_out_of_commands():
    odd = "x; touch y"
    for _, fault, _ in ERRORS:
        variables = {"LD_LIBRARY_PATH": f"/cuda/stubs:/cuda/compat:/{odd}", **fault.get("variables", {})}
        planted = fault | {"kernel": odd, "variables": variables}
        planted.setdefault("device_nodes", nodes(nvidiactl=DENIED | {"group": odd}))
        assert "touch" not in commands(step for one in diagnose_machine(healthy(**planted)) for step in one.fix)


@pytest.mark.parametrize(
    ("distro", "capability", "command"),
    [
        ("ubuntu 24.04", "6.1", "sudo apt-get install nvidia-driver-580"),
        ("ubuntu 22.04", "3.5", "sudo apt-get install nvidia-driver-470-server"),
        ("linuxmint 22 ubuntu debian", "12.0", "sudo apt-get install nvidia-driver-580-open"),
        ("debian 12", "3.5", "sudo apt-get install nvidia-tesla-470-driver libnvidia-tesla-470-cuda1"),
        ("debian 13", "8.9", "sudo apt-get install nvidia-open"),
        ("fedora 44", "6.1", "sudo dnf install akmod-nvidia-580xx xorg-x11-drv-nvidia-580xx-cuda"),
        ("fedora 44", "8.9", "sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda"),
        ("rocky 9.4 rhel centos fedora", "7.0", "sudo dnf module switch-to nvidia-driver:580-dkms"),
        ("rhel 10.0 fedora", "9.0", "sudo dnf install nvidia-open"),
        ("arch 0", "6.1", "yay -S --needed linux-headers nvidia-580xx-dkms nvidia-580xx-utils"),
        ("arch 0", "12.0", "sudo pacman -Syu --needed linux-headers nvidia-open-dkms nvidia-utils"),
    ],
)
def test_the_driver_for_each_system(distro, capability, command):
    name, version, *like = distro.split()
    facts = Facts(distro=Distro(id=name, version=version, like=like), capabilities=(capability,))
    assert command in commands(driver_fix(facts)).splitlines()


@pytest.mark.parametrize(
    ("distro", "kernel", "headers"),
    [
        ("debian", "6.14.8-2-pve", "proxmox-headers-6.14.8-2-pve"),
        ("ol", "5.15.0-305.el9uek.x86_64", "kernel-uek-devel-5.15.0-305.el9uek.x86_64"),
        ("arch", "6.12.48-1-lts", "linux-lts-headers"),
        ("arch", "6.12.48-1-MANJARO", "linux612-headers"),
        ("arch", "6.17.1-2-cachyos", "linux-cachyos-headers"),
    ],
)
def test_the_headers_are_those_of_the_running_kernel(distro, kernel, headers):
    assert headers in commands(driver_fix(Facts(distro=Distro(id=distro), kernel=kernel))).split()


@pytest.mark.parametrize(
    ("facts", "at_least", "words"),
    [
        (Facts(distro=Distro(id="centos", version="7")), None, "distribution's packages"),
        (Facts(capabilities=("1.3",), distro=Distro(id="debian")), None, "driver 340"),
        (Facts(os="wsl", distro=Distro(id="ubuntu")), None, "In Windows"),
        (Facts(container="docker", distro=Distro(id="ubuntu")), None, "On the host"),
        (Facts(capabilities=("8.7",), distro=Distro(id="ubuntu")), None, "JetPack"),
        (Facts(capabilities=("6.1", "12.0")), None, "No one driver"),
        (Facts(capabilities=("3.5",)), "525", "No one driver"),
    ],
)
def test_where_no_package_helps(facts, at_least, words):
    steps = driver_fix(facts, at_least)
    assert words in steps[0].reason
    assert not commands(steps).strip()


def diagnose(env):
    return [finding for finding in diagnose_machine(take_snapshot(env)) if finding.severity != "note"]


def applied(finding, env):
    for step in finding.fix:
        env = {name: value for name, value in env.items() if name not in step.unset} | step.env
    return env


needs_no_gpu = pytest.mark.skipif(os.path.exists("/proc/driver/nvidia"), reason="a real driver adds its own facts")


@needs_no_gpu
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (34, "driver-stub"),
        (100, "gpu-hidden"),
        (802, "fabric-manager-down"),
        (803, "driver-version-mismatch"),
        (804, "compat-driver-unsupported"),
        (999, "uvm-unavailable"),
    ],
)
def test_the_cause_follows_the_drivers_code(code, cause):
    assert [finding.cause for finding in diagnose(standin_env(cuda_error=code))] == [cause]


@needs_no_gpu
@pytest.mark.parametrize(
    ("value", "cause"), [("", "gpu-hidden"), ("1", "gpu-hidden"), ("0,3", "gpu-index-out-of-range")]
)
def test_fixing_the_variable_removes_the_finding(value, cause):
    env = standin_env() | {"CUDA_VISIBLE_DEVICES": value}
    (finding,) = diagnose(env)
    assert (finding.cause, finding.confidence) == (cause, "certain")
    assert diagnose(applied(finding, env)) == []


@needs_no_gpu
def test_fixing_the_path_removes_the_finding(tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    env = standin_env()
    env["LD_LIBRARY_PATH"] = f"{tmp_path}:{env['LD_LIBRARY_PATH']}"
    (finding,) = diagnose(env)
    assert finding.cause == "driver-missing"
    assert diagnose(applied(finding, env)) == []
