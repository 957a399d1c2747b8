"""What a pyproject.toml depends on. The project itself is not installed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ongpu._model.errors import InputError
from ongpu._packages.spellings import leading_name
from ongpu._requests import poetry
from ongpu._requests.draft import Draft, located
from ongpu._requests.origin import Origin, all_of, requirement_text
from ongpu._requests.pip_file import SIZE_LIMIT_MB, include
from ongpu._requests.spec import parsed, shown
from ongpu._requests.uv_indexes import Declared, UvIndex, add_general, assign
from ongpu._system.text import read_text
from ongpu._system.toml import parse_toml

Shape = TypeVar("Shape")


class _ProjectTable(Struct, rename="kebab"):
    name: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}
    requires_python: str = ""
    dynamic: list[str] = []


class _UvSource(Origin, kw_only=True):
    editable: bool | None = None
    workspace: bool = False
    index: str = ""
    marker: str = ""
    extra: str = ""
    group: str = ""


class _Uv(Struct, rename="kebab"):
    sources: dict[str, _UvSource | list[_UvSource]] = {}
    index: list[UvIndex] = []
    constraint_dependencies: list[str] = []


class _Pyproject:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.folder = path, path.absolute().parent
        self._text = text
        self._document = parse_toml(text, path)

    def get(self, key: str, shape: type[Shape], default: Any) -> Shape:
        value: Any = self._document
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        try:
            return msgspec.convert(default if value is None else value, shape)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.path}: {key} is wrong: {error}.", "Correct it there.") from None

    def where(self, *spellings: str) -> str:
        """The file and line of the first spelling that is found. The TOML reader keeps no positions."""
        for spelling in spellings:
            if (at := self._text.find(spelling)) >= 0:
                return f"{self.path}, line {len(self._text[: at + 1].splitlines())}"
        return str(self.path)

    def where_value(self, value: str) -> str:
        return self.where(f'"{value}"', f"'{value}'")

    def where_key(self, key: str) -> str:
        return self.where(f"{key} =", f"{key}=", f'"{key}"')


def has_dependencies(path: Path, text: str) -> bool:
    file = _Pyproject(path, text)
    stated = file.get("project", _ProjectTable, {}).dependencies
    return bool(stated or _dynamic_files(file) or file.get("tool.poetry", poetry.Poetry, {}).packages())


def read_project(path: Path, text: str, draft: Draft) -> None:
    file = _Pyproject(path, text)
    project = file.get("project", _ProjectTable, {})
    uv, indexes = _uv_tables(file)
    with located(file.where("[[tool.uv.index]]")):
        add_general(indexes, draft)
    _limit_python(project.requires_python, file, draft)
    for dependency in project.dependencies:
        with located(file.where_value(dependency)):
            _assign(dependency, (), uv, indexes, draft)
            _require(dependency, uv, file, draft)
    for constraint in uv.constraint_dependencies:
        with located(file.where_value(constraint)):
            draft.require(constraint, [file.folder], constraint=True)
    for name in () if project.dependencies else _dynamic_files(file):
        with located(file.where_value(name)):
            include(name, path, draft)
    _read_poetry(file, draft, with_packages=not project.dependencies)
    if "dependencies" in project.dynamic and not has_dependencies(path, text):
        raise InputError(f"Only a build of {path} can tell its dependencies.", "Give its folder as a SPEC.")


def read_assignments(folder: Path, extras: Sequence[str], draft: Draft) -> None:
    """Read the index assignments of a project that is installed itself. uv resolves by them, so the lock must too."""
    file = _project_in(folder)
    if file is None:
        return
    uv, indexes = _uv_tables(file)
    if not uv.sources:
        return
    draft.begin(folder)
    project = file.get("project", _ProjectTable, {})
    dependencies = list(project.dependencies)
    for extra, lines in project.optional_dependencies.items():
        if canonicalize_name(extra) in extras:
            dependencies += lines
    for dependency in dependencies:
        with located(file.where_value(dependency)):
            _assign(dependency, extras, uv, indexes, draft)


def _assign(dependency: str, extras: Sequence[str], uv: _Uv, indexes: Declared, draft: Draft) -> None:
    name = leading_name(dependency)
    for source in _sources_of(name, uv):
        if source.index and not source.group and (not source.extra or canonicalize_name(source.extra) in extras):
            marker = all_of([str(parsed(dependency).marker or ""), source.marker])
            assign(name, source.index, marker, indexes, draft)


def _sources_of(name: str, uv: _Uv) -> list[_UvSource]:
    entry = next((entry for key, entry in uv.sources.items() if canonicalize_name(key) == name), [])
    return entry if isinstance(entry, list) else [entry]


def _uv_tables(file: _Pyproject) -> tuple[_Uv, Declared]:
    """The project's [tool.uv] and indexes. A member of a workspace also has its root's, and their assignments."""
    uv = file.get("tool.uv", _Uv, {})
    indexes = [(index, file.folder) for index in uv.index]
    for root in file.folder.parents:
        with suppress(InputError):  # A damaged file further up is no concern of this project's.
            top = _project_in(root)
            if top and file.folder in _member_folders(top):
                shared = top.get("tool.uv", _Uv, {})
                indexes += [(index, root) for index in shared.index]
                own = set(map(canonicalize_name, uv.sources))
                for package in set(map(canonicalize_name, shared.sources)) - own:
                    uv.sources[package] = [source for source in _sources_of(package, shared) if source.index]
                break
    return uv, indexes


def _member_folders(top: _Pyproject) -> list[Path]:
    folders = []
    for pattern in top.get("tool.uv.workspace.members", list[str], []):
        if Path(pattern).parts and not Path(pattern).is_absolute():
            folders += sorted(top.folder.glob(pattern))
    return folders


def _dynamic_files(file: _Pyproject) -> list[str]:
    names: list[object] = []
    for key in ("tool.setuptools.dynamic.dependencies.file", "tool.hatch.metadata.hooks.requirements_txt.files"):
        value = file.get(key, object, [])
        names += value if isinstance(value, list) else [value]
    return [str(name) for name in names]


def _limit_python(specifier: str, file: _Pyproject, draft: Draft) -> None:
    try:
        wanted = SpecifierSet(specifier) & SpecifierSet(draft.request.requires_python or "")
    except InvalidSpecifier:
        raise InputError(
            f"{file.where_key('requires-python')}: {shown(specifier)} is not a range of versions.",
            'Write it as in ">=3.10" or "==3.12.*".',
        ) from None
    draft.request.requires_python = str(wanted) or None


def _require(dependency: str, uv: _Uv, file: _Pyproject, draft: Draft) -> None:
    name = leading_name(dependency)
    needs_index = True
    for source in _sources_of(name, uv):
        if source.extra or source.group:
            continue
        if place := _member(name, file) if source.workspace else source.place():
            requirement = parsed(dependency)
            markers = [str(requirement.marker or ""), source.marker]
            text = requirement_text(name, sorted(requirement.extras), f"@ {place}", markers)
            editable = source.workspace if source.editable is None else source.editable
            draft.require(text, [file.folder], editable=editable)
            needs_index = needs_index and bool(source.marker)
    if needs_index:
        draft.require(dependency, [file.folder])


def _member(name: str, file: _Pyproject) -> str:
    """The folder of a package in the workspace that this project belongs to."""
    for root in (file.folder, *file.folder.parents):
        top = _project_in(root)
        for folder in (root, *(_member_folders(top) if top else ())):
            member = _project_in(folder)
            if member and canonicalize_name(member.get("project", _ProjectTable, {}).name) == name:
                return folder.as_uri()
    raise InputError(f"{name} is not in the workspace.", "Add its folder to tool.uv.workspace.members.")


def _project_in(folder: Path) -> _Pyproject | None:
    path = folder / "pyproject.toml"
    return _Pyproject(path, read_text(path, "a pyproject.toml", SIZE_LIMIT_MB)) if path.is_file() else None


def _read_poetry(file: _Pyproject, draft: Draft, with_packages: bool) -> None:
    table = file.get("tool.poetry", poetry.Poetry, {})
    with located(file.where_key("python")):
        _limit_python(table.python(), file, draft)
    for name, variants in table.packages().items() if with_packages else ():
        with located(file.where_key(name)):
            poetry.require(name, variants, file.folder, draft)
    with located(file.where("[[tool.poetry.source]]")):
        for name, url in table.indexes().items():
            draft.add_index(name, url, file.folder)
        poetry.assign(table, file.folder, draft)
        places = (draft.usable_place(url, [file.folder]) for url in table.further_indexes())
        draft.sources.extra_index_urls += filter(None, places)
