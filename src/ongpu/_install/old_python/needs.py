"""What a wheel or a source archive requires."""

import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ongpu._install.old_python.venvs import run_python
from ongpu._model.errors import OngpuError
from ongpu._probe.distributions import read_distributions
from ongpu._system.archives import SOURCE_CODE, unpack

# As pip does it: a setup.py that imports only distutils has no egg_info command.
_EGG_INFO = "import setuptools; __file__ = 'setup.py'; exec(compile(open(__file__, 'rb').read(), __file__, 'exec'))"


def needs_of(file: Path, interpreter: Path, tools: Sequence[Path]) -> list[str]:
    """The file's requirement lines. A source archive's setup.py is run, with the wheels in `tools` on its path."""
    with tempfile.TemporaryDirectory(prefix="ongpu-") as scratch:
        found = Path(scratch, "found")
        found.mkdir()
        try:
            if file.suffix == ".whl":
                with zipfile.ZipFile(file) as wheel:
                    wheel.extractall(found, [name for name in wheel.namelist() if name.endswith("-info/METADATA")])
            else:
                _write_egg_info(file, interpreter, tools, found)
        except (zipfile.BadZipFile, EOFError) as error:
            raise OngpuError(f"{file.name} is damaged: {error}.", "Replace that file.") from None
        distributions = read_distributions([str(found)])
    needs: list[str] = []
    for distribution in distributions:
        needs += distribution["requires"]
    return needs


def _write_egg_info(file: Path, interpreter: Path, tools: Sequence[Path], into: Path) -> None:
    source, path = into.with_name("source"), into.with_name("tools")
    for tool in tools:
        unpack(tool, path, SOURCE_CODE)
    unpack(file, source, SOURCE_CODE)
    setup = next(source.glob("*/setup.py"), None)
    if setup is None:
        raise OngpuError(f"{file.name} has no setup.py.", "Ask for an older version of it.")
    args = ["-c", _EGG_INFO, "egg_info", "--egg-base", str(into)]
    run_python(interpreter, args, f"Reading the needs of {file.name}", {"PYTHONPATH": str(path)}, setup.parent)
