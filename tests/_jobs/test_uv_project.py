"""In a uv project, `up` offers the settings that make `uv sync` keep its stack, and changes no other byte."""

import os
import pty
import subprocess
from pathlib import Path

import msgspec
import pytest
from support.cli import ONGPU, ongpu
from support.stacks import plain
from support.standin import shared_library
from support.upping import TARGET, isolate, python, torch, up, uv
from support.wheels import serve_index

from ongpu._install.uv.project import UvProject
from ongpu._model.lock import LOCK_FORMAT, Lock, LockedPackage
from ongpu._model.plan import Package, Plan, Request

PROJECT = """\
# Ours.
[project]
name = "p"   # Short.
version = "1"
dependencies = [{}]

[dependency-groups]
dev = ['tool']  # For tests.

# About uv.
[tool.uv]
package = false

# About ruff.
[tool.ruff]
x = '''
[dependency-groups]
# '''
"""
OPENS = """
#include <dlfcn.h>
int answer(void) { void *blas = dlopen("libcublas.so.12", RTLD_NOW); return blas ? *(int *)dlsym(blas, "value") : 0; }
"""
FILE = Path("pyproject.toml")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "uv-cache")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")


def sync(monkeypatch):
    with monkeypatch.context() as changed:
        changed.delenv("UV_NO_CONFIG")
        uv("sync", *([] if "UV_DEFAULT_INDEX" in os.environ else ["--no-index"]))


def keeps_every_line(old, new):
    lines = iter(new.splitlines(keepends=True))
    return all(line in lines for line in old.splitlines(keepends=True))


def test_uv_sync_keeps_the_stack_with_the_wheels_that_were_added(monkeypatch):
    blas = shared_library("libcublas.so.12", "int value = 42;", "-Wl,-soname,libcublas.so.12")
    plain("nvidia-cublas-cu12", "12.9.1.4", files={"nvidia/cublas/lib/libcublas.so.12": blas.read_bytes()})
    code = "import ctypes, os\nanswer = ctypes.CDLL(os.path.dirname(__file__) + '/libengine.so').answer\n"
    files = {"engine/__init__.py": code, "engine/libengine.so": shared_library("libengine.so", OPENS).read_bytes()}
    plain("engine", "1.0", files=files, tag="py3-none-linux_x86_64")
    plain("tool", "1"), plain("words", "1")
    FILE.write_text(old := PROJECT.format(""))
    offered = ongpu("up", "engine", "words", *TARGET, "--offline", "-f", "wheels")
    assert (offered.code, FILE.read_text(), "+ [dependency-groups]" in offered.out) == (0, old, False)
    assert "--write-pyproject" in offered.out
    written = up("--write-pyproject").json["pyproject"]
    assert (Path(written["backup"]).read_text(), keeps_every_line(old, new := FILE.read_text())) == (old, True)
    assert "\n\n# About uv.\n[tool.uv]\n" in new
    sync(monkeypatch)
    assert python("import engine, tool, words; print(engine.answer())") == "42"
    again = up("--write-pyproject").json
    assert (again["pyproject"], again["changes"]["install"], FILE.read_text()) == (None, [], new)


def test_a_vendor_build_is_written_once_a_person_agrees(monkeypatch):
    torch("vendor", "2.14.1+cu126", ["60"])
    torch("wheels", "2.14.1", ["75"]), plain("tool", "1")
    FILE.write_text(old := PROJECT.format('"torch==2.14.1"'))
    target = ("--gpu", "6.1", "--driver", "580")

    def answer(word):
        person, terminal = pty.openpty()
        os.write(person, word)
        done = subprocess.run(
            [*ONGPU, "up", *target], stdin=terminal, stderr=terminal, env={**os.environ, "TERM": "dumb"}
        )
        os.close(person), os.close(terminal)
        return done.returncode

    with serve_index("vendor") as vendor, serve_index("wheels") as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("ONGPU_TORCH_INDEX", vendor.url)
        assert (answer(b"\n"), FILE.read_text()) == (0, old)
        assert (answer(b"y\n"), keeps_every_line(old, new := FILE.read_text()), new != old) == (0, True, True)
        sync(monkeypatch)
        assert python("import torch; print(torch.__version__)") == "2.14.1+cu126"
        again = up("--write-pyproject", target=target, links=None)
        assert (again.code, again.json["changes"]["install"], FILE.read_text()) == (0, [], new), again.out


def edited(text, version="2+cu126"):
    FILE.write_bytes(text.encode())
    wheel = LockedPackage(name="torch", version=version, index="https://example.org/cu126")
    plan = Plan(fits=True, packages=[Package("torch", version)])
    lock = Lock(format=LOCK_FORMAT, version=1, env=".venv", python="3.12", request=Request(), plan=plan, wheels=[wheel])
    project = UvProject(FILE.absolute())
    project.offer(project.lacking(lock), lambda _edit: True)
    return FILE.read_bytes().decode()


@pytest.mark.parametrize(
    "text",
    [
        '[project]\r\nname = "p"\n\r\n[tool.uv]\r\n',
        "[tool]\nuv.package = false\n",
        '[tool.uv.sources]\na = { path = "a" }\n\n# Next.\n[project]\nname = "p"\n',
        '[[tool.uv.index]]\nname = "a"\nurl = "a"\n[tool.ruff]\n[[tool.uv.index]]\nname = "b"\nurl = "b"\n',
        '[tool.uv]\nindex = [\n  { name = "a", url = "a" },  # Ours.\n]\n',
        '[dependency-groups]\ngpu = ["cupy"]\n[tool.uv]\nenvironments = ["sys_platform != \'win32\'"]\n',
    ],
)
def test_any_layout_keeps_its_bytes(text):
    new = edited(text)
    assert keeps_every_line(text, new)
    assert msgspec.toml.decode(new)["tool"]["uv"]["sources"]["torch"]["index"] == "vendor-cu126"


def test_the_pins_of_an_earlier_stack_go_and_the_users_lines_stay():
    lines = '  "torch==1",  # Big.\n  "nvidia-cublas-cu11==11",\n  "mine",  # Mine.\n'
    new = edited(f'[dependency-groups]\ngpu = [\n{lines}]\n[tool.uv]\ndefault-groups = "all"')
    assert 'gpu = [\n  "torch==2+cu126",  # Big.\n  "mine",  # Mine.\n]\n' in new


def test_a_form_that_takes_no_edit_is_left_alone():
    assert edited(text := "tool = { uv = { package = false } }\n") == text
