"""`up` touches only what it must change: what the user put in an environment is still there afterwards."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.binaries import fatbin, library_bytes
from support.upping import (
    can_mount,
    edit,
    editable,
    isolate,
    python,
    site,
    state_of,
    tool,
    torch,
    up,
    up_with_mounts,
    uv,
)
from support.wheels import make_wheel, serve_index

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="up installs on Linux")
needs_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root changes owners")
USER = 4242


@pytest.fixture(autouse=True)
def _alone(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "uv-cache")
    make_wheel("wheels", "other")
    for version in ("1.0", "2.0"):
        files = {"lib/__init__.py": f"__version__ = {version!r}\n", "lib/patch.py": "x = 'as published'\n"}
        make_wheel("wheels", "lib", version, files={**files, f"lib/only{version[0]}.py": "", "lib/sub/a.py": version})


def version_of(name, env=".venv"):
    return python(f"import {name}; print({name}.__version__)", env)


def notes(result):
    return "\n".join(str(finding) for finding in result.json["findings"])


def output(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def checkout():
    Path("checkout/.git").mkdir(parents=True)
    Path("checkout/.git/HEAD").write_text("mine")
    Path("checkout/a.py").write_text("mine")
    return Path("checkout").absolute()


@pytest.mark.parametrize("place", ["mine", "lib/data"])
def test_a_mounted_folder_stays_whole(checkout, place):
    if not can_mount():
        pytest.skip("cannot mount")
    up("lib==1.0")
    (site() / place).mkdir()
    before = state_of(checkout)
    assert up_with_mounts({checkout: site() / place}, "lib==2.0").code == 0
    assert (state_of(checkout), version_of("lib")) == (before, "2.0")


@pytest.mark.parametrize("kind", ["mount", "link"])
def test_nothing_is_replaced_or_repaired_across_a_mount_or_link(checkout, kind):
    if kind == "mount" and not can_mount():
        pytest.skip("cannot mount")
    up("lib==1.0")
    if kind == "link":
        shutil.rmtree(site() / "lib/sub")
        (site() / "lib/sub").symlink_to(checkout)

    def run(spec):
        return up(spec) if kind == "link" else up_with_mounts({checkout: site() / "lib/sub"}, spec)

    before = state_of(checkout)
    (site() / "lib/only1.py").unlink()
    assert run("other").json["changes"]["repair"] == ["lib"]
    refused = run("lib==2.0")
    assert (refused.code, version_of("lib"), state_of(checkout)) == (1, "1.0", before)
    assert f"lib/sub is a {kind}" in refused.err


def test_a_mounted_site_folder_is_installed_into():
    if not can_mount():
        pytest.skip("cannot mount")
    up("lib==1.0")
    shutil.copytree(site(), "volume")
    assert up_with_mounts({"volume": site()}, "lib==2.0").code == 0
    assert sorted(os.listdir("volume/lib")) == ["__init__.py", "only2.py", "patch.py", "sub"]


@pytest.mark.parametrize("version", ["1.5.dev0", "2.0", "3.0+mine"])
def test_an_editable_install_that_meets_the_need_stays(version):
    tool("wheels", "1.0", requires=["lib>=1"])
    up("tool")
    editable("source", "lib", version)
    for args in ([], ["other"], ["lib"], ["--upgrade"]):
        assert up(*args).code == 0
        assert version_of("lib") == "from the source", args


def test_an_editable_install_that_does_not_meet_the_need_is_replaced_and_said_to_be():
    up("other")
    editable("source", "lib", "0.5")
    before = state_of("source")
    assert "lib 0.5 did not meet the need" in notes(up("lib>=1"))
    assert (version_of("lib"), state_of("source")) == ("2.0", before)


def test_an_editable_framework_stays():
    torch("wheels", "90.0", ["86"])
    up("other")
    editable("source", "torch", "2.9.0a0+git1234")
    result = up("torch")
    assert (result.code, result.causes, version_of("torch")) == (0, [], "from the source")


def test_editable_installs_that_only_a_dependency_asks_for_stay():
    torch("wheels", "90.0", ["86"])
    tool("wheels", "1.0", requires=["torch", "unpublished"])
    up("other")
    editable("source", "torch", "2.9.0a0+git1234")
    editable("private", "unpublished", "1")
    with serve_index("wheels") as index:
        result = up("tool", links=None, env={"UV_DEFAULT_INDEX": index.url})
    assert (result.code, result.json["changes"]["install"]) == (0, ["tool"])


def test_what_setup_py_develop_installed_stays():
    up("other")
    Path("source/lib.egg-info").mkdir(parents=True)
    Path("source/lib.egg-info/PKG-INFO").write_text("Name: lib\nVersion: 1.5\n")
    Path("source/lib.py").write_text("__version__ = 'from the source'")
    (site() / "lib.egg-link").write_text(f"{Path('source').absolute()}\n.")
    (site() / "easy-install.pth").write_text(f"{Path('source').absolute()}\n")
    assert up("lib").code == 0
    assert version_of("lib") == "from the source"


@pytest.mark.parametrize("text", ["", "x = 'AS PUBLISHED'\n", "x = 'a good deal longer than published'\n"])
def test_an_edited_file_stays_through_other_work_and_a_repair(text):
    up("lib==1.0")
    edit(site() / "lib/patch.py", text)
    unrelated = up("other")
    assert (unrelated.json["changes"]["repair"], "lib/patch.py" in notes(unrelated)) == ([], True)
    (site() / "lib/only1.py").unlink()
    assert up().json["changes"]["repair"] == ["lib"]
    assert ((site() / "lib/patch.py").read_text(), (site() / "lib/only1.py").exists()) == (text, True)


def test_a_patched_binary_stays():
    make_wheel("wheels", "native", files={"native/libx.so": library_bytes({".data": bytes(9000)})})
    up("native")
    (site() / "native/libx.so").unlink()
    (site() / "native/libx.so").write_bytes(stripped := library_bytes({".data": bytes(10)}))
    assert up("other").json["changes"]["repair"] == []
    assert (site() / "native/libx.so").read_bytes() == stripped


def test_an_upgrade_keeps_copies_of_what_it_must_replace():
    up("lib==1.0")
    mine = {"lib/patch.py": "edited", "lib/only1.py": "edited, and dropped", "lib/only2.py": "a stray in the way"}
    for path, text in {**mine, "lib/notes.txt": "in nobody's way"}.items():
        (site() / path).unlink(missing_ok=True)
        (site() / path).write_text(text)
    result = up("lib==2.0")
    (folder,) = result.json["copies"]
    kept = Path(folder, site().relative_to(".venv"))
    assert {str(path.relative_to(kept)): path.read_text() for path in kept.rglob("*.*")} == mine
    assert folder in notes(result)
    assert sorted(os.listdir(site() / "lib")) == ["__init__.py", "notes.txt", "only2.py", "patch.py", "sub"]


def test_a_fix_that_reinstalls_keeps_a_copy_of_an_edited_file():
    from ongpu._model.step import Step
    from ongpu._repair.steps import take

    up("lib==1.0", "other")
    edit(site() / "lib/patch.py", "edited")
    edit(site() / "other/__init__.py", "edited, and not replaced")
    argv = ["uv", "pip", "install", "--python", ".venv/bin/python", "--force-reinstall", "--no-index", "-f", "wheels"]
    said = take(Step(reason="", argv=[*argv, "lib==1.0"]), print)
    (copy,) = Path(".venv/.ongpu/kept").resolve().rglob("*.py")
    assert (copy.read_text(), str(copy.parents[4]) in said) == ("edited", True)


def test_a_file_becomes_a_folder_and_back():
    make_wheel("wheels", "shape", "1", files={"shape/a": "file", "shape/b/c": "in a folder"})
    make_wheel("wheels", "shape", "2", files={"shape/a/c": "in a folder", "shape/b": "file"})
    up("shape==1")
    result = up("shape==2")
    assert (result.code, result.json["copies"]) == (0, [])
    assert [(site() / "shape" / path).read_text() for path in ("a/c", "b")] == ["in a folder", "file"]


def test_the_proof_sees_a_new_library_through_a_package_that_stays():
    from ongpu._collect.interpreters import read_environment
    from ongpu._install.environment.stage import Stage

    make_wheel("wheels", "vendor", files={"vendor/lib/libv.so.1": "old"})
    up("lib", "vendor")
    stage = Stage(Path(".venv").resolve(), read_environment(Path(".venv/bin/python").absolute()))
    stage.make()
    (stage.site / "vendor/lib").mkdir(parents=True)
    (stage.site / "vendor/lib/libv.so.1").write_text("new")
    stage.show_the_rest(())
    assert (stage.site / "lib/sub/../../vendor/lib/libv.so.1").read_text() == "new"  # As a RUNPATH goes.


@needs_root
def test_root_leaves_a_users_environment_and_lock_theirs():
    Path("project").mkdir()
    os.chown("project", USER, USER)
    where = ("--env", "project/.venv", "--lock", "project/ongpu.lock")
    tool("wheels", "1.0")
    assert up("lib==1.0", *where).code == 0
    folder = site("project/.venv")
    (folder / "lib").chmod(0o2770)
    edit(folder / "lib/patch.py", "edited")
    os.chown(folder / "lib/patch.py", USER, USER)
    Path("project/ongpu.lock").chmod(0o640)
    assert up("lib==2.0", "tool", *where, env={"PYTHONDONTWRITEBYTECODE": ""}).code == 0
    assert [
        path for path in Path("project").rglob("*") if (path.lstat().st_uid, path.lstat().st_gid) != (USER, USER)
    ] == []
    assert [path.stat().st_mode & 0o7777 for path in (folder / "lib", Path("project/ongpu.lock"))] == [0o2770, 0o640]
    assert {path.lstat().st_uid for path in Path("uv-cache").rglob("*")} == {0}


def test_what_is_installed_and_written_during_up_survives(monkeypatch):
    class Gate(list):
        """Holds the download of a wheel until it is opened."""

        reached, opened = threading.Event(), threading.Event()

        def append(self, path):
            if path.endswith(".whl") and any(Path(".venv/.ongpu").glob("stage-*")):
                self.reached.set()
                self.opened.wait(60)

    up("lib==1.0")
    with serve_index("wheels") as index, ThreadPoolExecutor() as pool:
        index.requests = gate = Gate()
        running = pool.submit(up, "lib==2.0", links=None, env={"UV_DEFAULT_INDEX": index.url, "UV_NO_CACHE": "1"})
        assert gate.reached.wait(60)
        uv("pip", "install", "-p", ".venv", make_wheel("private", "mine"))
        for path in ("state.db", "lib/cache.bin"):
            (site() / path).write_text("written meanwhile")
        gate.opened.set()
        assert running.result().code == 0
    assert (version_of("mine"), version_of("lib")) == ("1.0", "2.0")
    assert [(site() / path).read_text() for path in ("state.db", "lib/cache.bin")] == ["written meanwhile"] * 2


def request_in(path):
    return json.loads(Path(path).read_text())["request"]["requirements"]


def test_another_environment_has_a_lock_of_its_own():
    tool("wheels", "1.0")
    up("lib")
    before = Path("ongpu.lock").read_bytes()
    for args in (["--env", "bare"], ["other", "--env", "second"], ["tool", "--env", "second"], ["--env", "second"]):
        result = up(*args)
        assert (result.code, Path("ongpu.lock").read_bytes()) == (0, before)
    assert request_in(result.json["lock"]) == ["other", "tool"]
    assert "is the lock of another environment" in notes(result)


@pytest.mark.parametrize("linked_from_the_start", [True, False])
def test_a_venv_that_links_to_scratch_is_the_projects(tmp_path, linked_from_the_start):
    scratch = tmp_path.with_name(f"scratch-of-{tmp_path.name}")
    if not linked_from_the_start:
        up("lib")
        shutil.rmtree(".venv")
    scratch.mkdir()
    Path(".venv").symlink_to(scratch)
    if linked_from_the_start:
        up("lib")
    assert up("other", "--env", scratch).code == 0
    assert (request_in("ongpu.lock"), json.loads(Path("ongpu.lock").read_text())["env"]) == (["lib", "other"], ".venv")


def test_work_from_another_folder_adds_to_what_the_environment_was_asked_for():
    up("lib")
    Path("elsewhere").mkdir()
    assert up("other", "--env", "../.venv", links="../wheels", cwd="elsewhere").code == 0
    assert (request_in("ongpu.lock"), request_in("elsewhere/ongpu.lock")) == (["lib"], ["lib", "other"])


@pytest.mark.parametrize(("first", "second"), [("a", "b"), ("a", "it's here"), ("with a space", "b")])
@pytest.mark.parametrize("move", [shutil.move, lambda old, new: shutil.copytree(old, new, symlinks=True)])
def test_a_moved_or_copied_environment_is_repaired(first, second, move):
    tool("wheels", "1.0")
    Path(first).mkdir()
    up("tool", links="../wheels", cwd=first)
    uv("pip", "install", "-p", f"{first}/.venv", tool("private", "7", name="mine"))
    with Path(first, ".venv/bin/activate").open("a") as script:
        script.write("export MINE=kept\n")
    move(first, second)
    result = up(links="../wheels", cwd=second)
    shutil.rmtree(first, ignore_errors=True)
    assert {"mine", "tool"} <= set(result.json["changes"]["repair"])
    activated = output("bash", "-c", 'source "$0/.venv/bin/activate"; tool; mine; echo $MINE "$VIRTUAL_ENV"', second)
    assert activated == f"1.0\n7\nkept {Path(second, '.venv').absolute()}"
    again = up(links="../wheels", cwd=second)
    assert (any(again.json["changes"].values()), "edited" in notes(again)) == (False, False)


@pytest.mark.parametrize("link_mode", ["hardlink", "copy"])
@pytest.mark.parametrize("text", ["x = 'AS PUBLISHED'\n", "x = 'longer than it was published'\n"])
def test_an_edit_in_one_environment_does_not_reach_a_new_one(text, link_mode):
    files = {f"many/{number}.py": "x = 'as published'\n" for number in range(40)}
    make_wheel("wheels", "many", files=files)
    make_wheel("wheels", "large", files={"large/data": bytes(2 << 20)})
    up("many", "large", env={"UV_LINK_MODE": "hardlink"})
    with (site() / "large/data").open("r+b") as file:
        file.write(b"patched")
    edited = [site() / "many/7.py", *site().glob("pip/__main__.py")]
    for path in edited:
        path.write_text(text)  # In place, and so in uv's cache too.
    assert up("--locked", "--env", "second", env={"UV_LINK_MODE": link_mode}).code == 0
    assert not any(Path("second", *path.parts[1:]).read_text() == text for path in edited)
    assert all(path.read_text() == text for path in edited)
    assert (site("second") / "large/data").read_bytes() == bytes(2 << 20)


@pytest.mark.parametrize("conda_version", ["2.5.1", "90.0"])
def test_condas_cpu_build_is_replaced(conda_version):
    """conda-forge's pytorch links its headers and libraries in from the prefix, and its RECORD lists them as files."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    root, info = Path(".venv"), f"torch-{conda_version}.dist-info"
    files = {
        "include/ATen/a.h": "conda's header",
        f"{site().relative_to(root)}/torch/__init__.py": "__version__ = 'cpu'",
        f"{site().relative_to(root)}/torch/version.py": "cuda = None",
        f"{site().relative_to(root)}/{info}/METADATA": f"Name: torch\nVersion: {conda_version}\n",
        f"{site().relative_to(root)}/{info}/INSTALLER": "conda",
        f"{site().relative_to(root)}/{info}/RECORD": f"torch/include/ATen/a.h,,\n{info}/RECORD,,\n",
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (site() / "torch/include").mkdir()
    (site() / "torch/include/ATen").symlink_to("../../../../../include/ATen")
    paths = [
        {"_path": path, "sha256_in_prefix": hashlib.sha256(text.encode()).hexdigest()} for path, text in files.items()
    ]
    listing = {"files": [*files, f"{site().relative_to(root)}/torch/include/ATen"], "paths_data": {"paths": paths}}
    (root / "conda-meta").mkdir()
    (root / "conda-meta/pytorch.json").write_text(json.dumps(listing))
    wheel = {
        "torch/__init__.py": "__version__ = 'gpu'",
        "torch/version.py": "cuda = '12.6'\n",
        "torch/include/ATen/a.h": "the wheel's header",
        "torch/lib/libtorch_cuda.so": library_bytes({".nv_fatbin": fatbin(["86"]) * 3}),
    }
    make_wheel("wheels", "torch", "90.0", files=wheel)
    assert up("torch", "--env", "made", "--lock", "made.lock").code == 0
    result = up("--locked", "--lock", "made.lock")
    assert (result.code, result.json["copies"], version_of("torch")) == (0, [], "gpu")
    assert [path.read_text() for path in (root / "include/ATen/a.h", site() / "torch/include/ATen/a.h")] == [
        "conda's header",
        "the wheel's header",
    ]
