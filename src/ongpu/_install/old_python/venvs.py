"""Make a virtual environment for an old Python."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ongpu._model.errors import OngpuError
from ongpu._model.versions import minor_version
from ongpu._probe.child import Program
from ongpu._probe.environment import ask_interpreter

_MOST_HOURS = 6  # It may compile.
_ACTIVATE = """\
# Source this file from a POSIX shell. `deactivate` undoes it.
if [ -n "${{_OLD_VIRTUAL_PATH:-}}" ]; then PATH=$_OLD_VIRTUAL_PATH; fi
deactivate () {{
    PATH=$_OLD_VIRTUAL_PATH
    unset VIRTUAL_ENV _OLD_VIRTUAL_PATH
    unset -f deactivate
    hash -r 2>/dev/null
}}
_OLD_VIRTUAL_PATH=$PATH
VIRTUAL_ENV={root}
PATH=$VIRTUAL_ENV/bin:$PATH
export VIRTUAL_ENV PATH
hash -r 2>/dev/null
"""
# pip knows a Python 2 environment by `real_prefix`. The user's own site folder stays out, as in a venv.
_MARK = "import site, sys; sys.real_prefix = {base!a}; sys.path[:] = [p for p in sys.path if p != site.USER_SITE]\n"


def make_old_venv(root: Path, interpreter: Path) -> None:
    """Make the environment. What the folder holds already stays."""
    answer = ask_interpreter(str(interpreter))
    base, version = Path(answer["base_prefix"]), minor_version(answer["python"])
    executable = base / "bin" / f"python{version}"
    (root / "bin").mkdir(parents=True, exist_ok=True)
    site = root / "lib" / f"python{version}" / "site-packages"
    site.mkdir(parents=True, exist_ok=True)
    python = root / "bin" / "python"
    python.unlink(missing_ok=True)
    if version == "2.7":
        _mirror_python_2(base, root)
        shutil.copy2(executable, python)
        (site / "_ongpu_venv.pth").write_text(_MARK.format(base=str(base)))
    else:
        python.symlink_to(executable)
    for name in (f"python{version[0]}", f"python{version}"):
        if not os.path.lexists(root / "bin" / name):
            (root / "bin" / name).symlink_to("python")
    (root / "bin" / "activate").write_text(_ACTIVATE.format(root=shlex.quote(str(root))))
    settings = f"home = {base / 'bin'}\ninclude-system-site-packages = false\nversion = {answer['python']}\n"
    (root / "pyvenv.cfg").write_text(settings)


def run_python(
    interpreter: Path, args: Sequence[str], doing: str, variables: Mapping[str, str], cwd: Path | None = None
) -> None:
    """Run the old Python, without the user's pip settings, since every file has been fetched already."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    with Program(
        [str(interpreter), *args],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**kept, "PIP_CONFIG_FILE": os.devnull, "PYTHONNOUSERSITE": "1", **variables},
        cwd=cwd or os.sep,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            output, _ = child.communicate(timeout=_MOST_HOURS * 3600)
        except subprocess.TimeoutExpired:
            raise OngpuError(f"{doing} took over {_MOST_HOURS} hours.", "Ask for a version that has a wheel.") from None
        finally:
            child.kill()
    if child.returncode:
        said = [line for line in output.splitlines() if line.strip() and not line.startswith("DEPRECATION")]
        raise OngpuError("\n".join([f"{doing} failed.", *said[-25:]]), "Mend what it names, then rerun.")


def _mirror_python_2(base: Path, root: Path) -> None:
    """Link the standard library in. Python 2 takes for its prefix the folder in which its executable finds that."""
    for folder in ("lib", "lib64"):
        if (base / folder / "python2.7" / "os.py").exists():
            if folder != "lib" and not os.path.lexists(root / folder):
                (root / folder).symlink_to("lib")
            library = (path for path in (base / folder / "python2.7").iterdir() if path.name != "site-packages")
            _link_all(library, root / "lib" / "python2.7")
    _link_all(base.glob("include/python2.7"), root / "include")
    if base != Path("/usr"):  # The copied executable's RPATH now leads here.
        _link_all(base.glob("lib/*.so*"), root / "lib")


def _link_all(sources: Iterable[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for source in sources:
        if (folder / source.name).is_symlink():
            (folder / source.name).unlink()
        if not (folder / source.name).exists():
            (folder / source.name).symlink_to(source)
