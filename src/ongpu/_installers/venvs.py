"""Make a venv, and read its settings."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from ongpu._catalog.pythons import uv_serves
from ongpu._installers.uv_process import run_uv
from ongpu._model.environment import Environment
from ongpu._model.text import decode
from ongpu._model.versions import minor_version


def make_venv(root: Path, interpreter: Path, python: str, *, sees_system: bool = False) -> None:
    """What the folder holds already stays."""
    if not uv_serves(python):
        from ongpu._installers.old_python.venvs import make_old_venv

        make_old_venv(root, interpreter)
        return
    args = ["venv", str(root), "--python", str(interpreter), "--allow-existing", "--no-project", "--no-config"]
    run_uv([*args, *(["--system-site-packages"] if sees_system else [])])


def make_bare_venv(prefix: Path, like: Environment) -> None:
    """Make a venv with the Python and the settings of another environment, and only what Python needs to start."""
    if not uv_serves(like.python):
        make_venv(prefix, Path(like.executable), like.python)
        return
    python = Path(os.path.realpath(like.executable))
    (prefix / "bin").mkdir()
    (prefix / "bin" / "python").symlink_to(python)
    (prefix / "lib64").symlink_to("lib")
    if like.kind == "venv":
        shutil.copyfile(Path(like.prefix, "pyvenv.cfg"), prefix / "pyvenv.cfg")
    else:
        (prefix / "pyvenv.cfg").write_bytes(b"home = %s\ninclude-system-site-packages = false\n" % bytes(python.parent))


def venv_settings(root: Path) -> dict[str, str]:
    """The lines of pyvenv.cfg; none for a folder without one."""
    try:
        lines = decode((root / "pyvenv.cfg").read_bytes()).splitlines()
    except FileNotFoundError:
        return {}
    pairs = (line.partition("=") for line in lines)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


def add_pip(prefix: Path, environment: Environment, names: Collection[str]) -> None:
    """Install into `prefix` those of the named wheels, pip and setuptools, that came with this Python."""
    if not names or not uv_serves(environment.python):  # There, they are among the locked packages.
        return
    bundled = Path(environment.base_prefix, "lib", f"python{minor_version(environment.python)}", "ensurepip/_bundled")
    folders = [bundled, Path("/usr/share/python-wheels")] if environment.base_prefix == "/usr" else [bundled]
    for folder in folders:
        if found := [name for name in names if any(folder.glob(f"{name}-*.whl"))]:
            args = ["pip", "install", *found, "--prefix", str(prefix), "--python", environment.executable]
            args += ["--no-config", "--no-index", "--offline", "--find-links", str(folder)]
            run_uv(args, {"UV_FIND_LINKS": str(folder), "UV_LINK_MODE": "copy"})
            return
