"""An Ansible inventory as people save it. Ansible reads only UTF-8, and knows YAML by its suffix."""

import os
from pathlib import Path

import yaml

from ongpu._model.errors import InputError
from ongpu._system.text import read_text

_LIMIT_MB = 16
YAML_SUFFIXES = (".yml", ".yaml", ".json")
_VARIABLES = ("group_vars", "host_vars")


def readable_inventory(path: Path, scratch: Path) -> Path:
    """The file itself where Ansible would read it rightly, else a clean copy in `scratch`."""
    if path.is_dir() or _is_program(path):
        return path.absolute()
    text = read_text(path, "an Ansible inventory", _LIMIT_MB)
    if not text.strip():
        raise InputError(f"{path} is empty.", "List the hosts in it, one on each line.")
    is_yaml = _is_yaml(text)
    is_named_well = path.suffix in (*YAML_SUFFIXES, "") if is_yaml else path.suffix == path.suffix.lower()
    if is_named_well and path.is_file() and path.read_bytes() == text.encode():
        return path.absolute()
    copy = scratch / "inventory" / (path.stem + (".yml" if is_yaml else path.suffix.lower()))
    copy.parent.mkdir()
    copy.write_text(text, encoding="utf-8")
    for name in _VARIABLES:
        if (path.parent / name).is_dir():
            (copy.parent / name).symlink_to(path.absolute().parent / name)
    return copy


def _is_program(path: Path) -> bool:
    """Every file from a Windows drive may be executed, so the mode alone says little."""
    if not (path.is_file() and os.access(path, os.R_OK | os.X_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))


def _is_yaml(text: str) -> bool:
    """A mapping of groups. A list of hosts or an ini file is a plain text to YAML, or an error."""
    try:
        return isinstance(yaml.compose(text, yaml.SafeLoader), yaml.MappingNode)
    except (yaml.YAMLError, RecursionError):
        return False
