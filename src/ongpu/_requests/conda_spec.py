"""One of conda's match specs, and its versions as pip writes them."""

import re
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ongpu._model.errors import InputError
from ongpu._requests.spec import plain_spaces, shown

_LENGTH_LIMIT = 1024


class CondaSpec(NamedTuple):
    name: str
    versions: str  # As conda writes them.
    build: str = ""

    def __str__(self) -> str:
        return self.name + self.versions


def parse_spec(text: str) -> CondaSpec:
    """`channel::name=version=build`, the same with spaces or brackets, or a package's URL."""
    text = plain_spaces(text)
    if len(text) > _LENGTH_LIMIT:
        raise InputError(f"a package is over {_LENGTH_LIMIT} characters, the limit.", "Give each one its own line.")
    if file := re.search(r"/([\w.-]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#.*)?$", text):
        return CondaSpec(canonicalize_name(file[1]), f"=={file[2]}", file[3])
    found = re.fullmatch(r"(?:\S*::)?(\w[\w.-]*)((?:[ =<>!~][\w =<>!~.*,|+]*)?)(?:\[(.*)\])?", text)
    if not found:
        raise InputError(f"{shown(text)} is not a conda package.", "Write it as in numpy=1.19, or move it under pip:.")
    keys = {
        key: value.strip("'\" ") for key, value in re.findall(r"(\w+) *= *('[^']*'|\"[^\"]*\"|[^,]*)", found[3] or "")
    }
    rest = re.sub(r" *([=<>!~,|]) *", r"\1", (keys.get("version") or found[2]).strip())
    versions, *builds = re.split(r"(?<=[\w*])[= ]+", rest)
    if versions[:1].isdigit():
        versions = f"={versions}"
    return CondaSpec(canonicalize_name(found[1]), versions, keys.get("build") or "".join(builds[:1]))


def pip_specifier(spec: CondaSpec, numbers: int | None = None) -> str | None:
    """None where pip has no such version. Of `a|b` the last is taken. A pin keeps at most so many `numbers`."""
    clauses = [_clause(clause, numbers) for clause in spec.versions.rpartition("|")[2].split(",")]
    try:
        return str(SpecifierSet(",".join(filter(None, clauses))))
    except InvalidSpecifier:
        return None


def _clause(clause: str, numbers: int | None) -> str:
    """A single = asks for every version that starts so."""
    bare = clause.lstrip("=<>!~")
    operator, version = clause.removesuffix(bare), bare.rstrip(".*")
    if not version:
        return ""
    if operator not in ("", "=", "=="):
        return operator + version + (".*" if operator == "!=" and bare.endswith("*") else "")
    parts = version.split(".")[:numbers]
    is_open = operator != "==" or bare.endswith("*") or numbers is not None
    return "==" + ".".join(parts) + (".*" if is_open and all(map(str.isdigit, parts)) else "")
