import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.environments import new_site

from ongpu._collect.interpreters import find_interpreter, find_version, read_environment
from ongpu._model.errors import InputError


def make_venv(folder):
    return Path(folder, "bin/python").absolute(), new_site(folder)


def install(site, name, version, more="", info=None):
    folder = site / (info or f"{name}-{version}.dist-info")
    folder.mkdir(parents=True)
    file = "METADATA" if folder.suffix == ".dist-info" else "PKG-INFO"
    (folder / file).write_bytes(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}".encode())
    return folder


def versions(python):
    return [(found.name, found.version) for found in read_environment(python).distributions]


def test_a_venv_is_read_as_itself_and_not_as_its_base():
    python, site = make_venv("a venv é")
    more = "License: one\n  Requires-Dist: no\nRequires-Dist: numpy>=2\r\n\r\nRequires-Dist: prose\n"
    install(site, "Nvidia_cuDNN.cu12", "9.1+x", more)
    environment = read_environment(find_interpreter("a venv é"))
    assert (environment.executable, environment.kind, environment.site) == (str(python), "venv", str(site))
    assert environment.base_prefix != environment.prefix
    assert [(d.name, d.version, d.requires) for d in environment.distributions] == [
        ("nvidia-cudnn-cu12", "9.1+x", ["numpy>=2"])
    ]


def test_distributions_come_in_import_order(tmp_path, monkeypatch):
    python, site = make_venv("env")
    for folder, version in [(tmp_path / "first", "1"), (site, "2"), (tmp_path / "base", "3")]:
        install(folder, "torch", version)
    (tmp_path / "alias").symlink_to(site)
    (site / "base.pth").write_text(f"{tmp_path / 'base'}\n{tmp_path / 'alias'}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "first"))
    assert versions(python) == [("torch", "1"), ("torch", "2"), ("torch", "3")]


def test_the_user_site_is_read(tmp_path, monkeypatch):
    base = Path(sys.executable).resolve()
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path))
    monkeypatch.delenv("PYTHONNOUSERSITE", raising=False)
    install(Path(subprocess.check_output([base, "-m", "site", "--user-site"], text=True).strip()), "mine", "1")
    assert ("mine", "1") in versions(base)


def test_eggs_are_read_and_leftovers_are_not():
    python, site = make_venv("env")
    egg = install(site, "Theano", "1.0.5", info="Theano-1.0.5-py3.7.egg-info")
    (egg / "requires.txt").write_text('six\n\n[doc:python_version<"3"]\nsphinx\n')
    (site / "pygpu-0.7.egg-info").write_text("Name: pygpu\nVersion: 0.7\n")
    install(site, "torch", "1", info="~orch-1.dist-info")
    (site / "empty-1.dist-info").mkdir()
    assert versions(python) == [("theano", "1.0.5"), ("pygpu", "0.7")]
    assert read_environment(python).find("theano").requires == [
        "six",
        'sphinx ; (python_version<"3") and extra == "doc"',
    ]


def test_conda_is_known_by_its_records():
    python, _ = make_venv("env")
    Path("env/conda-meta").mkdir()
    assert read_environment(python).kind == "conda"


@pytest.mark.parametrize("pythonpath", ["", ":"])
def test_the_working_folder_and_start_up_noise_do_no_harm(pythonpath, monkeypatch):
    python, site = make_venv("env")
    install(site, "jax", "1")
    (site / "sitecustomize.py").write_text("import os; os.write(1, b'\\xff welcome')")
    for name in ("json", "sysconfig", "random"):
        Path(f"{name}.py").write_text("raise SystemExit(3)")
    monkeypatch.setenv("PYTHONPATH", pythonpath)
    assert versions(python) == [("jax", "1")]
    assert (os.getcwd() in read_environment(python).paths) == bool(pythonpath)


def test_the_default_is_the_active_environment_then_dot_venv(monkeypatch):
    local, conda, active = (make_venv(name)[0] for name in (".venv", "conda", "active"))
    assert find_interpreter(None) == local
    monkeypatch.setenv("CONDA_PREFIX", "conda")
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert find_interpreter(None) == local
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "mine")
    assert find_interpreter(None) == conda
    monkeypatch.setenv("VIRTUAL_ENV", "active")
    assert find_interpreter(None) == active


@pytest.mark.parametrize(
    ("variable", "folder"), [("UV_PYTHON_INSTALL_DIR", "cpython-{}-linux-x86_64-gnu"), ("PYENV_ROOT", "versions/{}")]
)
def test_a_version_is_found_past_a_dead_shim(variable, folder, tmp_path, monkeypatch):
    version = "{}.{}".format(*sys.version_info)
    python, _ = make_venv(tmp_path / "managed" / folder.format(version + ".0"))
    shim = tmp_path / f"python{version}"
    shim.write_text("#!/bin/sh\nexit 127\n")
    shim.chmod(0o755)
    for name in ("PATH", "UV_PYTHON_INSTALL_DIR", "PYENV_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path / "managed"))
    assert find_interpreter(version) == python


@pytest.mark.parametrize("version", ["2.7", "3.6"])
def test_old_interpreters_answer(version):
    python = find_version(version) or pytest.skip(f"no Python {version}")
    assert read_environment(python).python.startswith(version + ".")


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("", "is empty"),
        ("nowhere", "no interpreter or environment"),
        (".", "not a Python environment"),
        ("3.99", "no Python 3.99"),
        ("notes.txt", "Permission denied"),
        ("true", "did not answer as Python does"),
        ("orphan", "which is gone"),
    ],
)
def test_what_is_no_interpreter_is_refused(python, words):
    Path("notes.txt").write_text("hello")
    Path("orphan/bin").mkdir(parents=True)
    Path("orphan/bin/python").symlink_to("removed")
    with pytest.raises(InputError, match=words):
        read_environment(find_interpreter(python))
