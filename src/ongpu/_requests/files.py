"""Tell what kind of file was given, and read it."""

import logging
import re
from pathlib import Path

from ongpu._model.errors import InputError
from ongpu._requests.draft import Draft
from ongpu._requests.pip_file import SIZE_LIMIT_MB, read_requirements
from ongpu._system.text import read_text

log = logging.getLogger(__name__)

_WHAT = "a requirements.txt, pyproject.toml or environment.yml"
_CONDA_YAML = r"[ \t{]*[\"']?(?i:channels|dependencies)[\"']?\s*:(?!/)"
_CONDA_LIST = r"@EXPLICIT|# \$ conda create|[\w.-]+=[\w.]+=\w+[ \t]*$"
# A line that gives another tool's file away, and the way from there.
_OTHER_KINDS = (
    (r"\[packages\]| *\"_meta\":", "a Pipenv file", "Write one with `pipenv requirements`."),
    (r"\[\[packages?\]\]", "a lock file", "Give the project's pyproject.toml."),
    (r"(from|import) (setuptools|distutils)\b|\[options\]", "a build script", "Give its folder as a SPEC."),
)


def read_file(path: Path, draft: Draft) -> None:
    text = read_text(path, _WHAT, SIZE_LIMIT_MB)
    is_project = _has_line(r"[ \t]*\[ *(project|build-system|tool\.[\w.-]+) *\]", text)
    for line, kind, advice in _OTHER_KINDS:
        if not is_project and _has_line(line, text):
            raise InputError(f"{path} is {kind}, not {_WHAT}.", advice)
    if is_project or path.suffix.lower() == ".toml":
        from ongpu._requests.pyproject import read_project

        log.debug("%s is read as a pyproject.toml.", path)
        read_project(path, text, draft)
    elif _has_line(_CONDA_YAML, text) or path.suffix.lower() in (".yml", ".yaml"):
        from ongpu._requests.conda_file import read_environment_file

        log.debug("%s is read as a conda environment.", path)
        read_environment_file(path, text, draft)
    elif _has_line(_CONDA_LIST, text):
        from ongpu._requests.conda_file import read_package_list

        log.debug("%s is read as conda's list of packages.", path)
        read_package_list(path, text, draft)
    else:
        log.debug("%s is read as a requirements file.", path)
        read_requirements(path, text, draft)


def states_dependencies(pyproject: Path) -> bool:
    """Whether it has any dependencies. Many a pyproject.toml only sets up tools, beside a requirements.txt."""
    from ongpu._requests.pyproject import has_dependencies

    return has_dependencies(pyproject, read_text(pyproject, _WHAT, SIZE_LIMIT_MB))


def _has_line(start: str, text: str) -> bool:
    return re.search(f"^(?:{start})", text, re.MULTILINE) is not None
