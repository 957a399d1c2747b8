"""An explicit index supplies the packages that are assigned to it, and no others."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import ongpu
from support.upping import TARGET, isolate, python, up
from support.web import publish, serve
from support.wheels import make_wheel, serve_index
from uv import find_uv_bin

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="up installs on Linux")
HEAD = '[project]\nname = "p"\nversion = "1"\ndependencies = ["a", "b"]\n'
INDEX = '[[tool.uv.index]]\nname = "own"\nurl = "OWN"\nexplicit = true\n'
UV = HEAD + '[tool.uv.sources]\na = { index = "own" }\n' + INDEX
POETRY = (
    '[tool.poetry.dependencies]\na = { version = "*", source = "own" }\nb = "*"\n'
    '[[tool.poetry.source]]\nname = "own"\nurl = "OWN"\npriority = "explicit"\n'
)
ORIGINS = "import a, b, c; print(a.origin, b.origin, c.origin)"


@pytest.fixture(autouse=True)
def own(monkeypatch, tmp_path):
    """Both indexes have a, b and c in one version, and a needs c."""
    isolate(monkeypatch, tmp_path / "uv-cache")
    monkeypatch.delenv("UV_NO_CONFIG")
    for name in ("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(tmp_path))
    for origin in ("own", "public"):
        for name in "abc":
            make_wheel(origin, name, files={f"{name}.py": f"origin = {origin!r}"}, requires=["c"] * (name == "a"))
    with serve_index("own") as private, serve_index("public") as public:
        monkeypatch.setenv("UV_DEFAULT_INDEX", public.url)
        monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
        yield private


def write(own, text, name="pyproject.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text.replace("OWN", own.url))


def installed(*args):
    done = up(*args, links=None)
    assert done.code == 0, done.out
    return python(ORIGINS)


@pytest.mark.parametrize("text", [UV, POETRY], ids=["uv", "poetry"])
def test_from_plan_to_lock(own, text):
    write(own, text)
    steps = ongpu("plan", *TARGET, "--json").json["steps"]
    assert [step["argv"][-1] for step in steps if own.url in step["argv"]] == ["a"]
    assert installed() == "own public public"
    Path("pyproject.toml").unlink()
    shutil.rmtree(".venv")
    shutil.rmtree("uv-cache")
    assert installed("--locked") == "own public public"
    assert f"--index-url {own.url}" in ongpu("container", "new", "--print").out
    assert all("/a" in path for path in own.requests)


@pytest.mark.parametrize("name", ["out.txt", "pylock.toml"])
def test_exports(own, name):
    write(own, UV)
    installed()
    assert ongpu("export", "-o", name).code == 0
    Path("pyproject.toml").unlink()
    subprocess.run([find_uv_bin(), "venv", "-p", sys.executable, "x"], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "--no-cache", "-p", "x", "-r", name], check=True)
    assert python(ORIGINS, "x") == "own public public"


@pytest.mark.parametrize(("system", "origin"), [("linux", "own"), ("darwin", "public")])
def test_a_marker(own, system, origin):
    write(own, UV.replace('"own" }', f'"own", marker = "sys_platform == \'{system}\'" }}'))
    assert installed() == f"{origin} public public"


def test_no_other_index_stands_in(own):
    write(own, UV)
    next(Path("own").glob("a-*")).unlink()
    assert up(links=None).code == 1


def test_an_index_that_is_not_explicit_comes_first_for_all(own):
    write(own, UV.replace("explicit = true", ""), "sub/pyproject.toml")
    assert installed("-r", "sub/pyproject.toml") == "own own own"


def test_an_explicit_index_in_uvs_settings_supplies_nothing(own):
    write(own, INDEX.replace("tool.uv.", ""), "uv.toml")
    assert installed("a", "b") == "public public public"
    assert own.requests == []


def test_a_member_has_its_workspaces_assignments(own):
    write(own, '[tool.uv.workspace]\nmembers = ["sub"]\n' + UV.removeprefix(HEAD))
    write(own, HEAD, "sub/pyproject.toml")
    assert installed("-r", "sub/pyproject.toml") == "own public public"


def test_a_project_that_is_installed_itself(own):
    wheel = make_wheel("sub", "p", "1", requires=["a", "b"]).name
    write(own, UV + '[build-system]\nrequires = []\nbuild-backend = "make"\nbackend-path = ["."]', "sub/pyproject.toml")
    write(
        own, f"import shutil\ndef build_wheel(to, *_):\n shutil.copy({wheel!r}, to)\n return {wheel!r}", "sub/make.py"
    )
    assert installed("./sub") == "own public public"
    assert f"a @ {own.url.removesuffix('/simple')}/files/a-" in ongpu("export").out


def test_a_new_assignment_moves_the_package(own):
    write(own, HEAD)
    assert installed() == "public public public"
    write(own, UV)
    assert installed() == "own public public"
    write(own, HEAD)
    assert installed() == "public public public"
    assert own.url not in Path("ongpu.lock").read_text()


def test_an_index_that_is_not_declared_is_refused(own):
    write(own, UV.removesuffix(INDEX))
    assert "does not declare" in up(links=None).json["error"]["message"]


def test_its_login_is_found_by_its_name(monkeypatch):
    with serve() as guarded:
        guarded.login = "me:hunter2"
        publish(guarded, next(Path("own").glob("a-*")))
        Path("pyproject.toml").write_text(UV.replace("OWN", f"{guarded.url}/simple"))
        monkeypatch.setenv("UV_INDEX_OWN_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", "hunter2")
        assert installed() == "own public public"
    assert "hunter2" not in Path("ongpu.lock").read_text()


def test_pip_installs_the_export_alike(own):
    write(own, UV)
    installed()
    assert ongpu("export", "-o", "out.txt").code == 0
    subprocess.run([sys.executable, "-m", "venv", "x"], check=True)
    install = ["x/bin/pip", "install", "--no-deps", "--no-cache-dir", "--disable-pip-version-check", "-r", "out.txt"]
    subprocess.run([*install, "--index-url", os.environ["UV_DEFAULT_INDEX"]], check=True)
    assert python(ORIGINS, "x") == "own public public"
