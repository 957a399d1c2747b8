"""A conda environment's file, met with wheels: an environment.yml, or what `conda list --export` writes."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from ongpu._model.errors import InputError
from ongpu._packages.registry import framework_of
from ongpu._packages.wants import name_in
from ongpu._requests.conda_names import SHARED_NUMBERS, kind_of, wheel_name
from ongpu._requests.conda_spec import CondaSpec, parse_spec, pip_specifier
from ongpu._requests.draft import Draft, located
from ongpu._requests.pip_file import read_requirements
from ongpu._requests.unpublished import unpublished
from ongpu._system.words import first_few
from ongpu._system.yaml_nodes import yaml_mappings

log = logging.getLogger(__name__)

Lines = list[tuple[int, str]]  # Each with its number in the file.

_MOST_PACKAGES = 2000
_MOST_NAMED = 12
_OTHER_SYSTEM = r"win|win32|win64|osx|not (?:linux|unix)"
_LEFT_OUT = {
    "cuda": "ongpu chooses the CUDA build that fits the GPU, in place of {}.",
    "system": "Left out conda's system packages, since wheels bring their own libraries: {}.",
    "program": "No wheel was found for {}. Left out: install what the project needs with conda or the system's tools.",
}


def read_environment_file(path: Path, text: str, draft: Draft) -> None:
    fields = _fields(path, text)
    conda: Lines = []
    pip: Lines = []
    for node in _items(path, fields.get("dependencies")):
        if not isinstance(node, yaml.MappingNode):
            conda += _lines(path, [node])
            continue
        for key, value in node.value:
            selector = re.fullmatch(r"sel\((\w+)\)", str(key.value))
            if str(key.value).lower() == "pip":
                pip += _lines(path, _items(path, value))
            elif not selector:
                raise InputError(f"{_place(path, key)}: this is not a package.", "Write it as in `- numpy=1.19`.")
            elif selector[1] in ("linux", "unix"):
                conda += _lines(path, _items(path, value))
        _check_count(path, conda + pip)
    if "variables" in fields:
        draft.notes.append(f"{path}: Its variables are not set. Export those that the project needs.")
    _add(path, conda, pip, draft)


def read_package_list(path: Path, text: str, draft: Draft) -> None:
    conda = []
    for number, line in enumerate(text.split("\n"), start=1):
        spec = line.partition(" #")[0].strip()
        if spec and not spec.startswith(("#", "@")):
            conda.append((number, spec))
    _add(path, conda, [], draft)


def _fields(path: Path, text: str) -> dict[str, yaml.Node]:
    lines = ("" if re.search(rf"#\s*\[(?:{_OTHER_SYSTEM})\]", line) else line for line in text.split("\n"))
    fields: dict[str, yaml.Node] = {}
    for document in yaml_mappings(path, "\n".join(lines)):
        fields |= {str(key.value).lower(): value for key, value in document.value if _is_text(key)}
    return fields


def _is_text(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode)


def _items(path: Path, node: yaml.Node | None) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        _check_count(path, node.value)
        return list(node.value)
    return [node] if node else []


def _lines(path: Path, nodes: Sequence[yaml.Node]) -> Iterator[tuple[int, str]]:
    for node in nodes:
        if not _is_text(node) or " - " in node.value:
            raise InputError(f"{_place(path, node)}: this is not one package.", "Check the indentation, and `- pip:`.")
        if node.value.strip():
            yield node.start_mark.line + 1, node.value.strip()


def _place(path: Path, node: yaml.Node) -> str:
    return f"{path}, line {node.start_mark.line + 1}"


def _check_count(path: Path, packages: Sequence[object]) -> None:
    if len(packages) > _MOST_PACKAGES:
        raise InputError(f"{path} has over {_MOST_PACKAGES} packages, the limit.", "Check that it is the right file.")


def _add(path: Path, conda: Lines, pip: Lines, draft: Draft) -> None:
    """Add both sections to the request. pip runs after conda, so its version of a package is the one that counts."""
    _check_count(path, conda)
    before = len(draft.request.requirements)
    _add_pip_section(path, pip, draft)
    from_pip = {_owner(name_in(line)) for line in draft.request.requirements[before:]}
    kinds: dict[str, list[CondaSpec]] = {"wheel": [], "cuda": [], "system": [], "program": []}
    for number, line in conda:
        with located(f"{path}, line {number}"):
            spec = parse_spec(line)
            if spec.name == "python":
                _set_python(spec, draft)
            elif spec.name != "pip" and _owner(wheel_name(spec.name)) not in from_pip:
                kinds[kind_of(spec.name, spec.build)].append(spec)
    absent = unpublished({wheel_name(spec.name) for spec in kinds["wheel"]}, draft.sources)
    for spec in kinds["wheel"]:
        if wheel_name(spec.name) in absent:
            kinds["program"].append(spec)
        else:
            _require(path, spec, draft)
    for kind, note in _LEFT_OUT.items():
        if kinds[kind]:
            draft.notes.append(f"{path}: {note.format(_named(kinds[kind]))}")


def _add_pip_section(path: Path, pip: Lines, draft: Draft) -> None:
    """Read these lines as conda hands them to pip: as a file beside the environment's."""
    lines = [""] * max((number for number, _ in pip), default=0)
    for number, written in pip:
        line = re.sub(r"^(-[rc] +)file:(?!/)", r"\1", written)
        if lines[number - 1]:  # A list in brackets has several on one line.
            lines.append(line)
        else:
            lines[number - 1] = line
    read_requirements(path, "\n".join(lines), draft)


def _owner(name: str) -> str:
    framework = framework_of(name)
    return framework.name if framework and name in framework.distributions else name


def _set_python(spec: CondaSpec, draft: Draft) -> None:
    """Limit the request's Python. The patch release does not matter to a wheel."""
    specifier = pip_specifier(spec, numbers=2)
    if specifier is None:
        raise InputError(f"{spec.versions!r} is not a version of Python.", "Write it as in python=3.7.")
    draft.request.requires_python = ",".join(filter(None, [draft.request.requires_python, specifier])) or None


def _require(path: Path, spec: CondaSpec, draft: Draft) -> None:
    name = wheel_name(spec.name)
    specifier = pip_specifier(spec, SHARED_NUMBERS.get(name))
    if specifier is None:
        wanted = f"{spec.name} {spec.versions}"
        draft.notes.append(f"{path}: No wheel has a version like that of {wanted}, so any version is taken.")
    elif framework_of(name):
        specifier = re.sub(r"(==[0-9]+\.[0-9]+\.[0-9]+)\.\*", r"\1", specifier)
    log.debug("conda's %s %s is taken as the wheel %s%s.", spec.name, spec.versions, name, specifier or "")
    with located(str(path)):
        draft.require(name + (specifier or ""), [])


def _named(specs: Sequence[CondaSpec]) -> str:
    names = [spec.name.replace("-", "_") if spec.name.startswith("-") else spec.name for spec in specs]
    return first_few(names, _MOST_NAMED)
