"""The variables of an activated environment. This comes before the driver is asked, so it imports little."""

import os
from collections.abc import Mapping
from pathlib import Path

from ongpu._collect.default_environment import LOCK_FILE, default_environment, json_object, leads_path
from ongpu._probe.child import run_child
from ongpu._watch.command import located
from ongpu._watch.tree import parse_variables, variables_of

_SOURCE_ALL = 'for script do . "$script" >&2; done; exec /usr/bin/env -0'
_SCRIPT_LIMIT = 60  # Seconds.


def callers_variables() -> dict[str, str]:
    """The variables that ongpu was given, without the LC_CTYPE that Python sets for itself in the C locale."""
    env, original = dict(os.environ), variables_of(os.getpid())
    if original and env.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        del env["LC_CTYPE"]
        env |= {name: value for name, value in original.items() if name == "LC_CTYPE"}
    return env


def find_root(named: str | None) -> Path | None:
    """The environment that is named, else the one that every verb picks."""
    if named is None:
        return default_environment()
    root = Path(os.path.abspath(os.path.expanduser(named)))
    if root.name.startswith("python") and root.is_file():  # Its interpreter, as the other verbs take it.
        root = root.parent.parent
    if named.strip() and _is_environment(root):
        return root
    from ongpu._model.errors import InputError

    fault = f"{named} is not a venv or a conda environment" if root.exists() else f"There is no environment {named}"
    raise InputError(f"{fault}.", "Give --env an environment's folder, or make one with `ongpu up --env DIR`.")


def activated(root: Path, env: Mapping[str, str]) -> dict[str, str]:
    """`env` with this environment active: its programs come first on PATH, and every folder of the caller's stays."""
    if str(root) in (env.get("VIRTUAL_ENV"), env.get("CONDA_PREFIX")) and leads_path(root, env):
        return dict(env)
    first = str(root / "bin")
    others = [folder for folder in env.get("PATH", os.defpath).split(os.pathsep) if folder != first]
    result = {**env, "PATH": os.pathsep.join([first, *others])}
    result.pop("PYTHONHOME", None)  # It would send the environment's Python to another's library.
    if not (root / "conda-meta").is_dir():
        return result | {"VIRTUAL_ENV": str(root)}
    result.pop("VIRTUAL_ENV", None)  # Tools prefer it to CONDA_PREFIX.
    if env.get("CONDA_PREFIX") == str(root):
        return result
    result |= {"CONDA_PREFIX": str(root), "CONDA_DEFAULT_ENV": root.name}
    return _after_scripts(root, _conda_settings(root) | result)


def recorded_settings(root: Path) -> dict[str, str]:
    """The variables that the plan sets, when the lock here was written for this environment."""
    if not os.path.isfile(LOCK_FILE):
        return {}
    from ongpu._install.environment.lock_file import is_lock_of, read_lock

    lock = read_lock(Path(LOCK_FILE))
    if not is_lock_of(lock, root, Path.cwd()):
        return {}
    settings = {}
    for name, value in lock.plan.settings.items():
        # One that names a folder is left to the environment's start-up file, which knows where that is.
        if name.isidentifier() and "\0" not in value and "{env}" not in value:
            settings[name] = value
    return settings


def _is_environment(root: Path) -> bool:
    return any(os.path.exists(root / mark) for mark in ("pyvenv.cfg", "conda-meta", "bin/python"))


def _conda_settings(root: Path) -> dict[str, str]:
    """What packages ask for, and what `conda env config vars set` recorded."""
    tables: list[object] = [*map(json_object, sorted(root.glob("etc/conda/env_vars.d/*.json")))]
    tables.append(json_object(root / "conda-meta/state").get("env_vars"))
    settings: dict[str, str] = {}
    for table in tables:
        if isinstance(table, dict):
            settings |= {name: str(value) for name, value in table.items()}
    return {name: value for name, value in settings.items() if value != "***unset***"}


def _after_scripts(root: Path, env: dict[str, str]) -> dict[str, str]:
    scripts = sorted(map(str, root.glob("etc/conda/activate.d/*.sh")))
    if not scripts:
        return env
    child = run_child([located("bash", env) or "/bin/sh", "-c", _SOURCE_ALL, "sh", *scripts], _SCRIPT_LIMIT, env)
    after = parse_variables(child.stdout)
    if child.status != 0 or not after:
        from ongpu._model.errors import OngpuError

        raise OngpuError(
            f"The activation scripts of {root} did not finish: their shell {child.ending}.",
            "Mend the one in etc/conda/activate.d that `conda activate` also fails on.",
        )
    # Bytes that are not UTF-8 come back spoilt, and the shell's own variables are not the environment's.
    changed = {name: value for name, value in after.items() if "\ufffd" not in value}
    return env | {name: value for name, value in changed.items() if name not in ("_", "SHLVL", "PWD", "OLDPWD")}
