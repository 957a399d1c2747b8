"""Choose the environment for a verb that was given none. `run` asks first of all, so this imports little."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ongpu._collect.running_kernel import running_kernel

LOCK_FILE = "ongpu.lock"
_INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")


def default_environment(*, or_base: bool = True) -> Path | None:
    """The notebook's, else the activated one, else that of the lock here, else ./.venv, else conda's base.

    Only one with a Python counts. A notebook that runs on the system's Python has none.
    """
    if interpreter := kernel_interpreter():
        root = interpreter.parent.parent
        return root if is_environment(root) and (or_base or not (root / "condabin").is_dir()) else None
    return next(filter(interpreter_in, _candidates(or_base)), None)


def kernel_interpreter() -> Path | None:
    """The Python of the Jupyter kernel that this runs in, unless its cell has activated another environment."""
    kernel = running_kernel()
    if kernel is None:
        return None
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if os.environ.get(variable) not in (None, "", kernel.variables.get(variable)):
            return None
    return kernel.interpreter


def is_environment(root: Path) -> bool:
    """Whether it is a venv or a conda environment."""
    return os.path.exists(root / "pyvenv.cfg") or os.path.exists(root / "conda-meta")


def interpreter_in(folder: Path) -> Path | None:
    """An environment's interpreter, even if it is a broken link."""
    return next((folder / name for name in _INTERPRETERS if os.path.lexists(folder / name)), None)


def leads_path(root: Path, env: Mapping[str, str]) -> bool:
    """Whether a bare `python` is this environment's."""
    found = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    return found is not None and _holds_programs_of(root, os.path.dirname(found))


def json_object(path: Path) -> dict[str, object]:
    """Empty if the file is missing or holds anything else."""
    if not os.path.isfile(path):
        return {}
    import json

    with contextlib.suppress(OSError, ValueError, RecursionError):
        if isinstance(value := json.loads(path.read_bytes()), dict):
            return value
    return {}


def _candidates(or_base: bool) -> Iterator[Path]:
    venv, conda = _named_by("VIRTUAL_ENV"), _named_by("CONDA_PREFIX")
    base = None
    if os.environ.get("CONDA_DEFAULT_ENV") == "base":  # conda activates it in every shell, so it shows no choice.
        base, conda = conda, None
    if venv and conda and leads_path(conda, os.environ):  # Each leaves the other's variable set. This one came last.
        yield conda
    yield from filter(None, [venv, conda])
    if os.path.exists(".venv/.ongpu/ongpu.lock"):  # `up` filled it after the lock here had gone to another.
        yield Path(".venv").absolute()
    if isinstance(locked := json_object(Path(LOCK_FILE)).get("env"), str) and locked:
        yield Path(locked).absolute()
    yield Path(".venv").absolute()
    if base and or_base and not _is_overtaken(base):
        yield base


def _named_by(variable: str) -> Path | None:
    folder = os.environ.get(variable)
    return Path(folder).absolute() if folder else None


def _is_overtaken(root: Path) -> bool:
    """Whether another Python was put ahead of it on PATH."""
    is_on_path = any(_holds_programs_of(root, folder) for folder in os.get_exec_path())
    return is_on_path and not leads_path(root, os.environ)


def _holds_programs_of(root: Path, folder: str) -> bool:
    interpreter = interpreter_in(root)
    return interpreter is not None and os.path.realpath(folder) == os.path.realpath(interpreter.parent)
