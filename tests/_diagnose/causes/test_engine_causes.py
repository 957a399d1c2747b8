"""Docker and podman, on made-up files. No engine runs, and the socket is a plain file."""

import os
from pathlib import Path

import msgspec
import pytest
from support.snapshots import healthy

from ongpu._diagnose import environment
from ongpu._diagnose.machine import diagnose_machine
from ongpu._model.fact import Fact, present
from ongpu._model.snapshot import Docker, Engines
from ongpu._probe.engines import read_engines
from ongpu._probe.facts import Tree
from ongpu._probe.toolchain import Programs

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Unix sockets and groups")

DOCKER = {"usr/bin/docker": "", "var/run/docker.sock": ""}
HOOK = {"usr/bin/nvidia-container-runtime-hook": ""}
PODMAN = {"usr/bin/podman": "", "var/lib/containers/storage/x": "", "home/al/.local/share/containers/storage/x": ""}
YAML = "kind: nvidia.com/gpu\nmounts:\n- hostPath: /usr/lib/libcuda.so.580.65.06\n- hostPath: /dev/nvidia0\n"
JSON = '{"kind":"nvidia.com/gpu","mounts":[{"hostPath":"/usr/lib/libcuda.so.580.65.06"}]}'
LIBRARY = {"usr/lib/libcuda.so.580.65.06": ""}
DESKTOP = {
    "home/al/.docker/config.json": '{"currentContext": "desktop-linux"}',
    "home/al/.docker/contexts/meta/a/meta.json": (
        '{"Name":"desktop-linux","Endpoints":{"docker":{"Host":"unix:///home/al/.docker/desktop/docker.sock"}}}'
    ),
    "home/al/.docker/desktop/docker.sock": "",
}


def read(files, **variables):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    env = {"PATH": "/usr/bin:/snap/bin", "HOME": "/home/al", "USER": "al", "XDG_RUNTIME_DIR": "/run/user/7"}
    return msgspec.convert(read_engines(Programs(Tree(os.getcwd()), env | variables)), Fact[Engines])


def diagnose(engines, **machine):
    snapshot = healthy(**machine)
    snapshot.engines = engines
    assert diagnose_machine(snapshot) == []  # As plan and verify see it.
    return environment.diagnose(snapshot).findings


@pytest.mark.parametrize(
    ("files", "cause", "words", "cure"),
    [
        (DOCKER, "container-toolkit-missing", "apt-get install nvidia-container-toolkit", HOOK),
        (PODMAN | HOOK, "container-toolkit-missing", "cdi generate", {"etc/cdi/nvidia.yaml": YAML} | LIBRARY),
        (DOCKER | {"etc/cdi/a.yaml": YAML}, "container-toolkit-missing", "--output=/etc/cdi/a.yaml", LIBRARY),
        (PODMAN | {"var/run/cdi/a.json": JSON}, "container-toolkit-missing", "libcuda.so.580.65.06, which", LIBRARY),
        (DOCKER | HOOK | DESKTOP, "docker-sandboxed", "context use default", {"home/al/.docker/config.json": "{}"}),
        ({"snap/bin/docker": "", "var/run/docker.sock": ""}, "docker-sandboxed", "snap", DOCKER | HOOK),
    ],
)
def test_a_fault_and_its_cure(files, cause, words, cure):
    (finding,) = diagnose(read(files))
    assert (finding.cause, words in repr(finding)) == (cause, True)
    assert finding.severity != "error"
    assert diagnose(read(cure)) == []


@pytest.mark.parametrize(
    ("files", "variables", "machine"),
    [
        ({"usr/bin/docker": "", "usr/bin/podman": ""}, {}, {}),
        (DOCKER | {"usr/bin/docker": '#!/bin/sh\nexec podman "$@"'}, {}, {}),
        (DOCKER, {"DOCKER_HOST": "ssh://elsewhere"}, {}),
        (DOCKER, {}, {"container": "docker"}),
        (DOCKER | DESKTOP, {}, {"os": "wsl"}),
    ],
)
def test_no_false_alarm(files, variables, machine):
    assert diagnose(read(files, **variables), **machine) == []


def test_the_sockets_group_is_read():
    read(DOCKER)
    gid = Path("var/run/docker.sock").stat().st_gid
    assert not read({"etc/group": f"docker:x:{gid}:bo,alan"}).value.docker.is_member
    docker = read({"etc/group": f"docker:x:{gid}:bo,al", "run/user/7/docker.sock": ""}).value.docker
    assert (docker.group, docker.is_member, docker.rootless_socket) == ("docker", True, "/run/user/7/docker.sock")
    docker = read({}, DOCKER_HOST="unix:///run/user/7/docker.sock").value.docker
    assert (docker.kind, docker.rootless_socket) == ("rootless", None)


@pytest.mark.parametrize(
    ("docker", "commands"),
    [
        ({"group": "docker"}, ["usermod", "newgrp"]),
        ({"group": "docker", "is_member": True}, ["newgrp"]),
        ({"group": "root"}, ["groupadd", "usermod", "newgrp"]),
        ({"rootless_socket": "/run/user/7/docker.sock"}, ["export DOCKER_HOST=unix:///run/user/7/docker.sock"]),
    ],
)
def test_permission(docker, commands):
    def engines(accessible):
        return present(Engines(docker=Docker(socket="/s", accessible=accessible, **docker), has_hook=True))

    (finding,) = diagnose(engines(accessible=False))
    given = [step.command for step in finding.fix if step.command]
    assert finding.cause == "docker-permission"
    assert all(words in command for words, command in zip(commands, given, strict=True))
    assert diagnose(engines(accessible=True)) == []


def podman_of(version):
    return PODMAN | LIBRARY | {"usr/bin/podman": f"#!/bin/sh\necho podman version {version}"}


@pytest.mark.parametrize(
    ("version", "spec", "words"),
    [
        ("4.9.3", f"cdiVersion: 0.7.0\n{YAML}", "no-additional-gids-for-device-nodes"),
        ("3.4.4", f"cdiVersion: '0.5.0'\n{YAML}", "Upgrade the engine."),
        ("5.4.2", f"{YAML}- path: /dev/dri/card1\n", "card1, which is gone"),
        ("5.4.2", f"cdiVersion: 0.7.0\n{YAML}".replace("\n", "\r\n"), None),
    ],
)
def test_a_spec_against_the_engines_release(version, spec, words):
    findings = diagnose(read(podman_of(version) | {"etc/cdi/nvidia.yaml": spec}))
    assert [words in repr(finding) for finding in findings] == ([True] if words else [])


def test_the_drivers_files_are_those_of_its_release():
    names = (
        "libcuda.so.1 libnvidia-ml.so.1 libnvidia-gpucomp.so.580.1 libnvidia-gpucomp.so.570.1 libnvidia-glcore.so.580.1"
    )
    read({f"usr/lib/{name}": "" for name in names.split()})
    stub = {"path": "/stubs/libcuda.so.1", "kind": "stub", "version": None, "damage": None}
    copies = [stub, stub | {"path": "/usr/lib/libcuda.so.1", "kind": "driver", "version": "580.1"}]
    files = read_engines(Programs(Tree(os.getcwd()), {}), copies)["value"]["driver_files"]
    assert sorted(files) == ["libcuda.so", "libcuda.so.1", "libnvidia-gpucomp.so.580.1", "libnvidia-ml.so.1"]
