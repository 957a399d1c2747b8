"""The verbs that write for a user keep that user's files, owners and modes, under sudo and on a full disk."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.binaries import fatbin, library_bytes
from support.cli import ongpu
from support.owners import ALICE, BOB, STAFF, access, acting_as, give, needs_root, with_mounts
from support.projects import compilerless_package, standin_toolchain, write
from support.upping import TARGET, isolate

from ongpu._clusters.visit import Reply
from ongpu._diagnose.steps import set_keys
from ongpu._jobs.fleet import check
from ongpu._model.errors import OngpuError
from ongpu._repair.steps import take
from ongpu._system.backups import change_with_backup

DOCKERFILE = "FROM tensorflow/tensorflow:2.15.0\n"
SETTINGS = "[global]\ndevice = cpu\n"
CONVERT = "-m ongpu container convert file --write --gpu t4"
EDIT = (
    '-c "from ongpu._diagnose.steps import set_keys; from ongpu._repair.steps import take;'
    "take(set_keys('', 'file', {'global': {'device': 'cuda'}}), print)\""
)


def edit(path):
    take(set_keys("", path, {"global": {"device": "cuda"}}), print)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@needs_root
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_under_sudo_a_changed_file_and_its_backup_stay_the_users(mode):
    write("project", {"Dockerfile": DOCKERFILE, "rc": SETTINGS})
    for path in Path("project").iterdir():
        give(path, ALICE, STAFF, mode)
    ongpu("container", "convert", "project/Dockerfile", "--write", "--gpu", "t4")
    edit("project/rc")
    assert [access(path) for path in Path("project").iterdir()] == [(ALICE, STAFF, mode)] * 4


@needs_root
def test_the_backup_of_a_colleagues_file_is_not_opened_to_our_group(tmp_path):
    give(tmp_path, ALICE, STAFF, 0o775)
    give(write(".", {"rc": SETTINGS}) / "rc", ALICE, STAFF, 0o660)
    with acting_as(BOB, STAFF):
        edit("rc")
    assert (access("rc"), access("rc.ongpu-backup")) == ((ALICE, STAFF, 0o660), (BOB, BOB, 0o600))


@pytest.mark.parametrize("room", [0, 1], ids=["none", "for the backup"])
@pytest.mark.parametrize(("text", "command"), [(DOCKERFILE, CONVERT), (SETTINGS, EDIT)], ids=["convert", "fix"])
def test_a_full_disk_leaves_the_file_and_no_backup(text, command, room):
    Path("file").write_text(text)
    said = with_mounts(
        f"mkdir disk; mount -t tmpfs -o nr_blocks={1 + room} none disk; cp file disk; cd disk;"
        f'"$PYTHON" {command} || cp -r . ../after'
    )
    assert "No space left" in said
    assert contents("after") == {Path("after/file"): text.encode()}


def test_an_edit_that_was_made_meanwhile_is_not_lost():
    Path("file").write_text("theirs")
    with pytest.raises(OngpuError, match="changed meanwhile"):
        change_with_backup(Path("file"), b"old", b"new")
    assert contents(".") == {Path("file"): b"theirs"}


def test_new_keeps_what_it_replaces_and_writes_all_or_nothing():
    new = ["container", "new", "torch", "--gpu", "t4", "--force", "-o", "project"]
    before = contents(write("project", {"Dockerfile": DOCKERFILE, "compose.yaml/in the way": ""}))
    assert ongpu(*new).code != 0
    assert contents(Path("project").absolute()) == before
    shutil.rmtree("project/compose.yaml")
    assert ongpu(*new).code == 0
    assert Path("project/Dockerfile.ongpu-backup").read_text() == DOCKERFILE


@needs_root
def test_under_sudo_new_files_and_the_cache_are_the_users(monkeypatch, tmp_path, tmp_path_factory):
    isolate(monkeypatch, tmp_path_factory.mktemp("uv"))
    Path("home").mkdir()
    home = give(tmp_path / "home", ALICE, STAFF, 0o755)
    env = {**standin_toolchain(tmp_path / "cuda"), "ONGPU_CACHE_DIR": f"{home}/.cache/ongpu"}
    assert ongpu("container", "new", "torch", "--gpu", "t4", "-o", "home/a/b", env=env).code == 0
    assert ongpu("snapshot", "-o", "home/node.json", env=env).code == 0
    build = ["build", compilerless_package("project"), *TARGET, "--offline", "--lock", "home/ongpu.lock"]
    assert ongpu(*build, env=env).code == 0
    assert len(list(home.rglob("adder-*.whl"))) == 3
    assert {access(path)[:2] for path in home.rglob("*")} == {(ALICE, STAFF)}


class ThisMachine:
    def run(self, script, **_):
        yield Reply(node="gpu1", output=subprocess.run(["sh"], input=script, capture_output=True, text=True).stdout)


def test_saving_a_fleet_replaces_only_snapshots():
    write("nodes", {"gpu1.json": '{"rack": 4}'})
    for _ in range(2):
        check(ThisMachine(), save="nodes", timeout=60, parallel=1, progress=print)
    assert [path.read_text() for path in Path("nodes").glob("*backup*")] == ['{"rack": 4}']


def test_a_checkout_of_tensorflow_is_configured_in_a_copy(monkeypatch, tmp_path):
    tools = write("tools", {"bazel": '#!/bin/sh\necho "bazel 6.5.0"; ln -sf /none bazel-bin\n'})
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    files = {
        "configure": "#!/bin/sh\ncat edited >> .tf_configure.bazelrc\n",
        "configure.py": "",
        "WORKSPACE": "",
        ".bazelversion": "6.5.0\n",
        ".tf_configure.bazelrc": "mine\n",
        "edited": "configured\n",
        "tensorflow/tools/pip_package/BUILD": 'name = "build_pip_package"',
        ".venv/pyvenv.cfg": "",
    }
    before = contents(checkout := write("checkout", files))
    dry = ongpu("build", checkout, *TARGET, "--dry-run", "--json", env=standin_toolchain(tmp_path / "cuda"))
    steps = [step for step in dry.json["steps"] if step["cwd"]]
    for step in steps[:-1]:  # The last would pack what Bazel built.
        assert os.system(step["command"]) == 0
    assert (contents(checkout), os.path.lexists(checkout / "bazel-bin")) == (before, False)
    assert Path(steps[-1]["cwd"], ".tf_configure.bazelrc").read_text() == "mine\nconfigured\n"
    assert not Path(steps[-1]["cwd"], ".venv").exists()


@pytest.mark.network
def test_setuptools_leaves_a_checkout_as_it_was_and_packs_its_data(tmp_path):
    files = {
        "setup.py": "from setuptools import setup  # nvcc\n"
        "setup(name='adder', version='1.0', packages=['adder'], include_package_data=True)\n",
        "MANIFEST.in": "include adder/*.so\n",
        "adder/__init__.py": "",
        "adder.egg-info/PKG-INFO": "of the editable install",
        "add.cu": "",
    }
    project = write("project", files)
    (project / "adder/libadd.so").write_bytes(library_bytes({".nv_fatbin": fatbin(["86"])}))
    before = contents(project)
    env = standin_toolchain(tmp_path / "cuda")
    done = ongpu("build", project, *TARGET, "--no-vendor-index", "--json", env=env)
    assert (done.json["error"], contents(project)) == (None, before)
