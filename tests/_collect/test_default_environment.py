"""Every verb that is given no environment picks the same one."""

import os
import sys
from pathlib import Path

import msgspec
import pytest
from support.cli import ongpu
from support.environments import new_site
from support.projects import write
from support.standin import adding_env
from support.upping import isolate

from ongpu._model.lock import Lock
from ongpu._model.plan import Plan, Request

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="`run` needs Linux")

READERS = [["doctor"], ["verify"], ["bench"], ["snapshot"], ["explain", "--here", "log"], ["run", "python", "-c", ""]]


def activate(name, monkeypatch):
    root = Path(name).absolute()
    monkeypatch.setenv("PATH", f"{root}/bin:{os.environ['PATH']}")
    if name in ("base", "conda"):
        (root / "conda-meta").mkdir()
        monkeypatch.setenv("CONDA_PREFIX", str(root))
        monkeypatch.setenv("CONDA_DEFAULT_ENV", name)
    elif name != "pyenv":
        monkeypatch.setenv("VIRTUAL_ENV", str(root))


def arrange(present, activated, monkeypatch):
    """Each environment's Python writes its name into the file `started`."""
    for name in {*present, *activated} - {"deleted"}:
        note = f"import os; open({os.path.abspath('started')!r}, 'a').write({name!r} + ' ')\n"
        (new_site(name) / "note.pth").write_text(note)
    for name in activated:
        activate(name, monkeypatch)
    if "locked" in present:
        plan = Plan(fits=True)
        lock = Lock(
            format="ongpu-lock", version=1, env="locked", python="3.12", request=Request(), plan=plan, wheels=[]
        )
        Path("ongpu.lock").write_bytes(msgspec.json.encode(lock))


def started_by(*args):
    Path("started").write_text("")
    ongpu(*args, env=adding_env())
    return set(Path("started").read_text().split())


@pytest.mark.parametrize(
    ("present", "activated", "expected"),
    [
        ([".venv", "locked"], ["venv"], "venv"),
        ([".venv", "locked"], ["conda"], "conda"),
        ([".venv"], ["conda", "venv"], "venv"),
        ([".venv"], ["venv", "conda"], "conda"),
        ([".venv"], ["base"], ".venv"),
        ([".venv"], ["deleted"], ".venv"),
        ([".venv", "locked"], [], "locked"),
        ([], ["base"], "base"),
        ([], ["base", "pyenv"], "pyenv"),
    ],
)
def test_the_verbs_agree(present, activated, expected, monkeypatch, tmp_path_factory):
    isolate(monkeypatch, tmp_path_factory.mktemp("uv"))
    arrange(present, activated, monkeypatch)
    Path("log").write_text("CUDA error: no kernel image is available for execution on the device\n")
    for verb in READERS:
        assert started_by(*verb) == {expected}, verb
    write("project", {"setup.py": "from setuptools import setup; setup(name='made-up')"})
    built_for = started_by("build", "./project", "--dry-run", "--offline", "--gpu", "h100")
    assert built_for == {expected} - {"base", "pyenv"}


@pytest.mark.parametrize("name", ["venv", "conda"])
def test_run_leaves_an_active_environments_variables_alone(name, monkeypatch):
    arrange([".venv"], [name], monkeypatch)
    monkeypatch.setenv("PATH", f"/my/tools:{os.environ['PATH']}")
    shown = ongpu("run", "--cpu", "sh", "-c", 'echo "$PATH|$VIRTUAL_ENV"').out
    assert shown == f"{os.environ['PATH']}|{os.environ.get('VIRTUAL_ENV', '')}\n"
