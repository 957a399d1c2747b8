"""One requirement, as pip takes it, in a spelling that is safe to hand to uv from any folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from ongpu._install.index.references import expanded
from ongpu._install.index.urls import as_url, is_local, is_url, local_path
from ongpu._model.errors import InputError
from ongpu._packages.spellings import real_name
from ongpu._probe.secrets import redacted

_LENGTH_LIMIT = 4096
_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_EXTRAS = r"\[[\w\s,.-]*\]"


def normalised(text: str, folders: Sequence[Path], editable: bool = False) -> str:
    """The requirement in its safe spelling. A relative path is looked for in each of `folders` in turn."""
    text = _one_line(text)
    named = re.match(rf"([A-Za-z0-9][\w.-]*) *({_EXTRAS})? *@ *(?=\S)", text)
    if named:
        return _direct(named[1], named[2] or "", text[named.end() :], folders, editable)
    if editable or _is_place(text):
        return _direct("", "", text, folders, editable)
    requirement = parsed(text)
    requirement.name = real_name(requirement.name)
    return str(requirement)


def parsed(text: str) -> Requirement:
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        raise InputError(f"{shown(text)} is not a requirement.", _advice(text)) from None
    requirement.name = canonicalize_name(requirement.name)
    requirement.extras = {canonicalize_name(extra) for extra in requirement.extras}
    return requirement


def shown(text: str) -> str:
    text = redacted(text)
    return repr(text if len(text) <= 120 else f"{text[:120]}...")


def plain_spaces(text: str) -> str:
    """Replace the odd and invisible spaces that text copied from a web page carries."""
    return re.sub("[\t\u00a0\u2007\u202f\u3000]", " ", text.replace("\u200b", "")).strip()


def _one_line(text: str) -> str:
    if len(text) > _LENGTH_LIMIT:
        raise InputError(f"a requirement is over {_LENGTH_LIMIT} characters, the limit.", "Give each one separately.")
    text = plain_spaces(text)
    if not text.isprintable():
        raise InputError(f"{shown(text)} holds a line break or control character.", "Give each requirement separately.")
    if text.startswith("-"):
        raise InputError(f"{shown(text)} is an option, not a requirement.", "Put pip's options in a file, and use -r.")
    return text


def _is_place(text: str) -> bool:
    head = re.sub(rf"{_EXTRAS}$", "", text.partition(";")[0].strip())
    return is_url(text) or head.startswith((".", "~/")) or bool({"/", "\\"} & set(head)) or head.endswith(_ARCHIVES)


def _direct(name: str, extras: str, rest: str, folders: Sequence[Path], editable: bool) -> str:
    """A requirement that says where its package is."""
    place, *markers = (part.strip() for part in re.split(r"; | ;" if is_url(rest) else ";", rest, maxsplit=1))
    if egg := re.search(rf"(?<=[#&])egg=([\w.-]+)({_EXTRAS})?[^&]*&?", place):
        name, extras = name or egg[1], extras or egg[2] or ""
        place = place.replace(egg[0], "").rstrip("#&")
    if suffix := re.search(rf"{_EXTRAS}$", place):
        place, extras = place[: suffix.start()].strip(), extras or suffix[0]
    url = place if is_url(place) and not is_local(place) else _local_url(place, folders)
    if " " in place and not is_local(url):
        raise InputError(f"{shown(url)} has a space in its URL.", "Write it as %20, and put ` ; ` before a marker.")
    marker = f" ; {markers[0]}" if markers else ""
    name = name or _wheel_name(url if is_local(url) else expanded(url, {}))
    requirement = parsed(f"{name or 'unnamed'}{extras} @ {url}{marker}")
    # uv edits in place only what is a folder here, so `-e git+...` is an ordinary install.
    editable = editable and is_local(url) and local_path(url).is_dir()
    if name and not editable:
        return str(requirement)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    marker = f" ; {requirement.marker}" if requirement.marker else ""
    return ("-e " if editable else "") + url + extras + marker


def _local_url(place: str, folders: Sequence[Path]) -> str:
    fragment = "".join(place.partition("#")[1:]) if is_local(place) else ""
    paths = [local_path(as_url(place.replace("\\", "/"), folder)) for folder in folders]
    for path in paths:
        is_project = any(os.path.isfile(path / name) for name in _PROJECT_FILES)
        if is_project or (os.path.isfile(path) and path.name.endswith(_ARCHIVES)):
            return path.as_uri() + fragment
    if any(os.path.isdir(path) for path in paths):
        raise InputError(f"{shown(place)} has no pyproject.toml or setup.py.", "For a folder of wheels, use -f.")
    if any(os.path.exists(path) for path in paths):
        raise InputError(f"{shown(place)} is not a wheel or a source archive.", "To read a list of packages, use -r.")
    frozen = " If `pip freeze` wrote this in a conda environment, use `pip list --format=freeze` there."
    raise InputError(f"{shown(place)} does not exist.", "Correct the path." + (frozen if is_local(place) else ""))


def _wheel_name(url: str) -> str:
    """The package that a wheel's URL holds, so that the planner knows it. Empty for another URL."""
    file_name = unquote(re.split(r"[?#]", url)[0].rpartition("/")[2])
    if not file_name.endswith(".whl"):
        return ""
    try:
        return parse_wheel_filename(file_name)[0]
    except InvalidWheelFilename:
        raise InputError(f"{shown(file_name)} is not a wheel's name.", "Give the file its original name.") from None


def _advice(text: str) -> str:
    if re.match(r"!?(pip3?|conda|uv|python3?) ", text):
        return "Give only the packages, without the command."
    if pinned := re.fullmatch(r"([\w.-]+)(?: *[=@] *| +)v?(\d[\w.*+]*)(=\S+)?", text):
        return f"Write {pinned[1]}=={pinned[2]}."
    if re.fullmatch(r"[\w.-]+ *(\[.*\])? *[<>!~=]=?.*\+\w+", text):
        return "A build such as +cu118 goes only with ==."
    return "Write one package at a time, as in numpy, 'torch>=2.4' or 'jax[cuda12]==0.6.2'."
