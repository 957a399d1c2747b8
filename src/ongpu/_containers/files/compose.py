"""The services of a Compose file, with anchors, `extends`, `include`, the override file and variables resolved."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import yaml
from msgspec import Struct

from ongpu._containers.files.shell import last_settings, script_commands
from ongpu._containers.files.source import UNKNOWN, SourceFile, Text, Word
from ongpu._containers.files.words import Splitter
from ongpu._model.errors import InputError
from ongpu._system.text import read_bytes, read_text
from ongpu._system.yaml_nodes import yaml_mappings

_WHAT = "a Compose file"
_MOST_VALUES = 30_000  # Aliases can make a small file stand for a huge one.
_MOST_FILES = 20
_REPLACING = ("!reset", "!override")
_TOP_KEY = r"services|volumes|networks|configs|secrets|models|x-.*"
_USUAL_NAME = r"(docker-)?compose\.ya?ml"


class YamlValue(Struct, frozen=True):
    """A YAML value with its place."""

    place: str
    folder: Path  # What its paths are relative to.
    text: str | None = None
    fields: "dict[str, YamlValue]" = {}
    items: "list[YamlValue]" = []
    replaces: bool = False  # It takes the place of an earlier file's value, and is not merged with it.

    def get(self, *keys: str) -> "YamlValue":
        """The value at this path of keys. An empty value stands for one that is missing."""
        if not keys:
            return self
        return self.fields.get(keys[0], YamlValue(place=self.place, folder=self.folder)).get(*keys[1:])

    @property
    def word(self) -> Word:
        return Word.given(self.text or "", self.place)

    def settings(self) -> dict[str, Word]:
        """Variables, from a mapping or a list, each as NAME=VALUE. One with no value is the shell's."""
        settings = {}
        for name, value in self.fields.items():
            settings[name] = Word.given(f"{name}={UNKNOWN if value.text is None else value.text}", value.place)
        for entry in self.items:
            name, has_value, text = (entry.text or "").partition("=")
            settings[name] = Word.given(f"{name}={text if has_value else UNKNOWN}", entry.place)
        return settings

    def merged(self, over: "YamlValue") -> "YamlValue":
        if over.replaces or over.text is not None:
            return over
        both = {name: self.fields[name].merged(value) for name, value in over.fields.items() if name in self.fields}
        fields = self.fields | over.fields | both
        return YamlValue(place=self.place, folder=self.folder, fields=fields, items=[*self.items, *over.items])


def is_compose(source: SourceFile) -> bool:
    has_services = re.search(r"""(?m)(?:^|[{,\ufeff])\s{0,8}["']?(?:services|include)["']? *:""", source.text)
    has_from = re.search(r"(?im)^\ufeff?FROM\s+\S", source.text)
    return not has_from and bool(has_services or source.name.lower().endswith((".yml", ".yaml")))


def read_services(paths: list[Path]) -> dict[str, YamlValue]:
    """The services of these files, of which later ones override. One with a usual name brings its override file."""
    if not paths[0].is_file():
        raise InputError("A Compose file names others by its own place.", "Give its path, and not a pipe.")
    if len(paths) == 1 and re.fullmatch(_USUAL_NAME, paths[0].name):
        beside = (paths[0].with_suffix(f".override.{suffix}") for suffix in ("yaml", "yml"))
        paths = [*paths, *[override for override in beside if override.is_file()][:1]]
    reader = _ComposeReader(paths[0].parent)
    services: dict[str, YamlValue] = {}
    for path in paths:
        for name, service in reader.services(path):
            services[name] = services[name].merged(service) if name in services else service
    if not services:
        raise InputError(f"{paths[0]} has no services.", "Give a Compose file or a Dockerfile.")
    return services


def service_settings(service: YamlValue) -> dict[str, Word]:
    """The variables of its `env_file`, its `environment` and its own command, each as NAME=VALUE."""
    settings = {}
    files = service.get("env_file")
    for entry in (files.items or [files])[:_MOST_FILES]:
        path = entry.folder / (entry.text or entry.get("path").text or "")
        for name, value in _variables_in(path).items():
            settings[name] = Word.given(f"{name}={UNKNOWN if '$' in value else value}", str(path))
    settings |= service.get("environment").settings()
    for start in (service.get("entrypoint"), service.get("command")):
        script = Text.given(start.text or shlex.join(entry.text or "" for entry in start.items))
        settings |= last_settings(script_commands(Splitter(SourceFile(start.place, b"")), script, {}))
    return settings


class _ComposeReader:
    def __init__(self, project: Path) -> None:
        variables = _variables_in(project / ".env") | dict(os.environ)
        self._variables = {name: Text.given(value) for name, value in variables.items()}
        self._documents: dict[Path, YamlValue] = {}
        self._included: set[Path] = set()
        self._count = 0

    def services(self, path: Path) -> Iterator[tuple[str, YamlValue]]:
        self._included.add(path.resolve())
        for entry in self._document(path).get("include").items:
            for name_of_file in entry.get("path").items or [entry.fields.get("path", entry)]:
                included = name_of_file.folder / (name_of_file.text or "")
                if included.is_file() and included.resolve() not in self._included:
                    yield from self.services(included)
        for name in self._document(path).get("services").fields:
            yield name, self._service(path, name, 0)

    def _service(self, path: Path, name: str, depth: int) -> YamlValue:
        service = self._document(path).get("services", name)
        extends = service.get("extends")
        if not (parent := extends.text or extends.get("service").text):
            return service
        parent_file = path.parent / (extends.get("file").text or path.name)
        if parent not in self._document(parent_file).get("services").fields or depth > _MOST_FILES:
            raise InputError(f"{extends.place}: this service extends itself, or one that is not there.", "Correct it.")
        return self._service(parent_file, parent, depth + 1).merged(service)

    def _document(self, path: Path) -> YamlValue:
        if path not in self._documents:
            if len(self._documents) == _MOST_FILES:
                raise InputError(f"{path} is one of over {_MOST_FILES} Compose files, the limit.", "Merge some.")
            roots = yaml_mappings(path, read_bytes(path, _WHAT, 1)) or [yaml.MappingNode("", [])]
            try:  # Compose merges the documents of one file as it does files.
                self._documents[path] = reduce(YamlValue.merged, (self._value(root, path, 1) for root in roots))
            except RecursionError:
                raise InputError(f"{path} has an anchor that holds itself.", "Remove the alias within it.") from None
            _refuse_first_format(self._documents[path])
        return self._documents[path]

    def _value(self, node: yaml.Node, path: Path, line: int) -> YamlValue:
        self._count += 1
        if self._count > _MOST_VALUES:
            raise InputError(f"{path} expands to over {_MOST_VALUES} values, the limit.", "Use fewer aliases.")
        text, fields, items = None, {}, []
        if node.tag == "!reset":
            pass
        elif isinstance(node, yaml.MappingNode):
            fields = self._fields(node, path)
        elif isinstance(node, yaml.SequenceNode):
            items = [self._value(child, path, child.start_mark.line + 1) for child in node.value]
        elif not node.tag.endswith(":null"):
            text = self._interpolated(node.value, path)
        return YamlValue(f"{path}:{line}", path.parent, text, fields, items, replaces=node.tag in _REPLACING)

    def _fields(self, node: yaml.MappingNode, path: Path) -> dict[str, YamlValue]:
        fields: dict[str, YamlValue] = {}
        for key, child in node.value:
            value = self._value(child, path, key.start_mark.line + 1)
            if key.value == "<<":
                for anchored in value.items or [value]:
                    fields = anchored.fields | fields
            elif isinstance(key.value, str):
                fields[key.value] = value
        return fields

    def _interpolated(self, text: str, path: Path) -> str:
        splitter = Splitter(SourceFile(str(path), b""))
        parts = text.replace(UNKNOWN, "").split("$$")
        filled = [splitter.filled(Text.given(part), self._variables).value if "$" in part else part for part in parts]
        return "$".join(filled)


def _refuse_first_format(document: YamlValue) -> None:
    for name, value in document.fields.items():
        if not re.fullmatch(_TOP_KEY, name) and {"image", "build"} & value.fields.keys():
            raise InputError(
                f"{value.place}: a service outside `services:` is Compose's first format, which it now refuses.",
                "Put a line `services:` above the services, and indent them under it.",
            )


def _variables_in(path: Path) -> dict[str, str]:
    text = read_text(path, "a file of variables", 1) if os.path.isfile(path) else ""
    lines = re.findall(r"""(?m)^ *(?:export +)?(\w+) *= *(?:"(.*)"|'(.*)'|((?:[^\n ]| (?!#))*))""", text)
    return {name: "".join(forms).strip() for name, *forms in lines}
