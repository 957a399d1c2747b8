"""`fleet check --inventory`: real Ansible, over a real sshd or on this machine."""

import json
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from support.cli import ongpu
from support.clusters import Ssh, statuses
from support.stacks import empty_environment, install, torch
from support.standin import copying_env, standin_env

from ongpu._clusters.ansible import Ansible
from ongpu._model.errors import InputError
from ongpu._system.progress import set_display, silent

pytest.importorskip("ansible")

INI = "# The lab\n[gpu]\nn[1:2]\n\n[gpu:vars]\nansible_connection=local\n"
YAML = "# The lab\ngpu:\n  hosts:\n    n[1:2]:\n  vars:\n    ansible_connection: local\n"
JSON = json.dumps({"gpu": {"hosts": {"n1": None, "n2": None}}})


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    Path("ansible.cfg").write_text(f"[defaults]\nhome = {tmp_path}/ansible\nremote_tmp = {tmp_path}/remote\n")
    monkeypatch.setenv("ANSIBLE_CONFIG", str(tmp_path / "ansible.cfg"))


@pytest.fixture(scope="module")
def ssh():
    with Ssh() as ssh:
        ssh.boot()
        yield ssh


def over_ssh(*numbers):
    Path("hosts").write_text("".join(f"n{at} ansible_host=127.0.0.1 ansible_port=220{at}\n" for at in numbers))
    return ["--inventory", "hosts", "--json"]


def local_host(name, variables):
    """A host whose own variables give it a Python that has these variables."""
    Path("host_vars").mkdir(exist_ok=True)
    python = Path(f"python of {name}").absolute()
    settings = (f"{variable}={value}" for variable, value in variables.items())
    python.write_text(f'#!/bin/sh\nexec {shlex.join(["env", *settings, sys.executable])} "$@"\n')
    python.chmod(0o755)
    Path("host_vars", f"{name}.yml").write_text(f"ansible_python_interpreter: {python}\n")


def test_an_inventory_from_windows_keeps_its_variables_and_each_host_is_proven():
    Path("Hosts.yml").write_text(YAML, encoding="utf-8-sig", newline="\r\n")
    local_host("n1", copying_env())
    local_host("n2", copying_env(ADDING_SKIPS_ON=0))
    result = ongpu("fleet", "check", "--inventory", "Hosts.yml", "--prove", "--json")
    assert (result.code, statuses(result), result.causes) == (1, {"n1": "ok", "n2": "fault"}, ["proof-failed"])
    assert result.json["nodes"][0]["bandwidth"][0]["to_device"] == pytest.approx(3e9, rel=0.01)


@pytest.mark.gpu
def test_a_real_gpu_is_proven_and_measured():
    Path("hosts").write_text("here ansible_connection=local\n")
    result = ongpu("fleet", "check", "--inventory", "hosts", "--prove", "--json")
    (here,) = result.json["nodes"]
    assert (result.code, {proof["ok"] for proof in here["proofs"]}) == (0, {True}), result.out
    assert min(one["to_device"] for one in here["bandwidth"]) > 1e8


def replies(inventory):
    return list(Ansible(inventory=Path(inventory)).run("echo here", timeout=30, parallel=2, progress=silent))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("wide.ini", INI.encode("utf-16"), "is UTF-16"),
        ("wide.json", JSON.encode("utf-16-le"), "is UTF-16"),
        ("empty", b"\n", "is empty"),
        ("marked.ini", INI.encode("utf-8-sig"), "byte-order mark"),
        ("group.ini", INI.partition("\n")[2].encode("utf-8-sig"), "byte-order mark"),
        ("ansi.yml", YAML.replace("lab", "café").encode("cp1252"), "is not UTF-8"),
        ("tabs.yml", YAML.replace("  ", "\t").encode(), "line 3: .* with a tab"),
        ("hosts.txt", YAML.encode(), "knows by the suffix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_inventory_that_ansible_cannot_use_is_refused_with_the_cause(name, content, words):
    Path(name).write_bytes(content)
    Path(name).chmod(0o755)  # As all files are on a Windows drive.
    with pytest.raises(InputError, match=words):
        replies(name)


def test_the_hosts_of_a_script_are_counted_as_they_answer():
    bars = []

    class Display:
        def showing(self, bar):
            bars.append(bar)
            return nullcontext()

    hosts = {"gpu": {"hosts": ["n1", "n2"], "vars": {"ansible_connection": "local"}}, "_meta": {"hostvars": {}}}
    Path("dynamic").write_text(f"#!/bin/sh\necho '{json.dumps(hosts)}'\n")
    Path("dynamic").chmod(0o755)
    set_display(Display())
    try:
        answers = {reply.node: reply.output.strip() for reply in replies("dynamic")}
    finally:
        set_display(None)
    assert (answers, [(bar.done, bar.total) for bar in bars]) == ({"n1": "here", "n2": "here"}, [(2, 2)])


@pytest.mark.system
def test_a_broken_inventory_is_refused_in_ansibles_words():
    Path("hosts").write_text("[gpu]\nn1 port\n")
    result = ongpu("fleet", "check", "--inventory", "hosts", env={"LC_ALL": "C"})
    assert (result.code, "Expected key=value" in result.err) == (2, True), result.err


@pytest.mark.system
def test_an_option_that_ansible_lacks_is_named():
    Path("hosts").write_text(INI)
    assert "unrecognized arguments: --bogus" in ongpu("fleet", "check", "--inventory", "hosts", "--", "--bogus").err


@pytest.mark.system
def test_each_host_is_diagnosed_with_the_shared_environment(ssh, monkeypatch, tmp_path):
    empty_environment(monkeypatch, tmp_path)
    install(torch())
    unmounted = f'mount -t tmpfs tmpfs {tmp_path}/.venv && eval "$SSH_ORIGINAL_COMMAND"'
    ssh.set_node("n1", standin_env("Tesla T4", "7.5"), "echo Welcome")
    ssh.set_node("n2", standin_env(driver="535.104.05"))
    ssh.set_node("n3", standin_env("Tesla T4", "7.5"), f"exec unshare --mount sh -c {shlex.quote(unmounted)}")
    result = ssh.check(*over_ssh(1, 2, 3, 4), "--env", ".venv")
    assert statuses(result) == {"n1": "ok", "n2": "fault", "n3": "fault", "n4": "unreachable"}
    assert [one["causes"] for one in result.json["nodes"][:3]] == [[], ["gpu-too-old"], ["not-installed"]]
    assert (result.code, "Connection refused" in result.json["nodes"][3]["detail"]) == (1, True)


@pytest.mark.system
def test_a_host_that_hangs_or_talks_junk_costs_the_others_nothing(ssh):
    ssh.set_node("n1", standin_env())
    ssh.set_node("n2", {}, "sleep 100")
    ssh.set_node("n3", {}, "case $SSH_ORIGINAL_COMMAND in *'/bin/sh /'*) seq 300000; exit;; esac")
    result = ssh.check(*over_ssh(1, 2, 3), "--timeout", "6")
    assert (result.code, statuses(result)) == (1, {"n1": "ok", "n2": "hanging", "n3": "junk"})


@pytest.mark.system
def test_a_host_with_no_python_is_reported_as_that(ssh):
    hide = 'mount --bind /bin/false "$(readlink -f /usr/bin/python3)"; PATH=/usr/bin; eval "$SSH_ORIGINAL_COMMAND"'
    ssh.set_node("n1", {}, f"exec unshare --mount sh -c {shlex.quote(hide)}")
    assert statuses(ssh.check(*over_ssh(1, 2), "--limit", "n1")) == {"n1": "no-python"}
