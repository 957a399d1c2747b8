"""Fixes that need root, followed on a snapshot: each command's effect is made there, and nothing else."""

import re

import pytest
from support.snapshots import (
    CARD,
    DENIED,
    LIBCUDA,
    MODULE,
    NULL,
    UNLOADED,
    healthy,
    nodes,
    nvml,
)

from ongpu._catalog.architectures import architectures
from ongpu._diagnose.machine import diagnose_machine

UNSIGNED = {"secure_boot": True, "installed_module": MODULE | {"signed": False}}
OF_THE_WRONG_DRIVER = {"driver-missing", "driver-too-old", "driver-too-new", "module-flavour-wrong"}
DISTROS = ["ubuntu 24.04", "debian 13", "fedora 44", "rhel 9.6", "rhel 10.0", "arch 0"]
CAPABILITIES = [name for name, kind in architectures().items() if not kind.is_jetson]


def findings(machine):
    return {finding.cause: finding for finding in diagnose_machine(healthy(**machine))}


def advice(finding):
    return "\n".join(step.command or step.reason for step in finding.fix)


# The driver's refusal stays as it was, so the cause goes only if the command removes what showed it.
@pytest.mark.parametrize(
    ("cause", "machine", "command", "effect"),
    [
        ("driver-not-loaded", UNLOADED, "modprobe nvidia", {"running_module": MODULE, **nvml()}),
        ("nouveau-active", UNLOADED | {"pci": [CARD | {"driver": "nouveau"}]}, "update-initramfs", {"pci": [CARD]}),
        ("gpu-passed-through", UNLOADED | {"pci": [CARD | {"driver": "vfio-pci"}]}, "vfio", {"pci": [CARD]}),
        (
            "secure-boot",
            UNLOADED | UNSIGNED,
            "mokutil",
            {"installed_module": MODULE, "running_module": MODULE, **nvml()},
        ),
        ("gpu-powered-off", UNLOADED | {"hybrid": {"prime": "intel"}}, "on-demand", {"hybrid": {"prime": "on-demand"}}),
        ("gpu-powered-off", UNLOADED | {"hybrid": {"bbswitch": "off"}}, "echo ON", {"hybrid": {"bbswitch": "on"}}),
        ("gpu-busy", {"cuda": {"status": 100}, **nvml(mig_instances=0)}, "-mig 0", nvml()),
        ("gpu-busy", nvml(compute_mode="prohibited"), "nvidia-smi -i 0 -c", nvml()),
        (
            "uvm-unavailable",
            {"cuda": {"status": 100}, "device_nodes": nodes(nvidia_uvm=NULL)},
            "nvidia-modprobe -u",
            {"device_nodes": nodes()},
        ),
        (
            "device-node-wrong",
            {"cuda": {"status": 100}, "device_nodes": nodes(nvidiactl=NULL)},
            "nvidia-modprobe",
            {"device_nodes": nodes()},
        ),
        (
            "device-permission",
            {"cuda": {"status": 100}, "device_nodes": nodes(nvidiactl=DENIED)},
            "usermod -aG video",
            {"device_nodes": nodes(nvidiactl=DENIED | {"accessible": True})},
        ),
        (
            "driver-version-mismatch",
            {"cuda": {"status": 999}, "running_module": MODULE | {"version": "570.86.10"}},
            "Restart",
            {"running_module": MODULE},
        ),
        (
            "driver-version-mismatch",
            {"cuda": {"status": 999}, "libraries": [LIBCUDA | {"path": "/old/x", "version": "570.1"}, LIBCUDA]},
            "ldconfig",
            {"libraries": [LIBCUDA]},
        ),
    ],
)
def test_the_command_removes_the_cause(cause, machine, command, effect):
    assert command in advice(findings(machine)[cause])
    assert cause not in findings(machine | effect)


@pytest.mark.parametrize("distro", DISTROS)
@pytest.mark.parametrize(("branch", "flavour"), [(None, None), ("418", "proprietary"), ("620", "open")])
def test_the_driver_that_is_named_serves_the_card(distro, branch, flavour):
    name, release = distro.split()
    for capability in CAPABILITIES:
        machine = UNLOADED | {"capability": capability, "distro": {"id": name, "version": release}}
        before = findings(machine | installed(branch, flavour))
        for cause in OF_THE_WRONG_DRIVER & before.keys():
            after = findings(machine | installed(*named_in(advice(before[cause]))))
            assert not OF_THE_WRONG_DRIVER & after.keys(), (capability, advice(before[cause]))


def installed(branch, flavour):
    if branch is None:
        return {"cuda": None, "nvml": None, "version": None, "installed_module": None, "libraries": []}
    version = f"{branch}.10"
    module = MODULE | {"version": version, "flavour": flavour}
    return {"version": version, "installed_module": module, "libraries": [LIBCUDA | {"version": version}]}


def named_in(text):
    """A package without a number is the current driver, which has only the open module."""
    number = re.search(r"(?:nvidia\D{0,16}|driver )(\d{3})", text)
    return (number[1], "open" if "open" in text else "proprietary") if number else ("620", "open")
