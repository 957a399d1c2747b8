"""Say why Ansible cannot use an inventory. Its own complaint seldom names the cause, and it may make none."""

import codecs
import os
from pathlib import Path

import yaml

from ongpu._model.errors import InputError
from ongpu._system.text import read_bytes
from ongpu._system.yaml_nodes import yaml_mappings

YAML_SUFFIXES = (".yml", ".yaml", ".json")
SAVE_AS_UTF_8 = "Save it as UTF-8, with no byte-order mark."
_LIMIT_MB = 16


def check_readable(path: Path) -> None:
    """Refuse what is no inventory before Ansible sees it: it would make hosts of the bytes of UTF-16."""
    data = _content(path)
    if data is not None and b"\0" in data:
        raise InputError(f"{path} is UTF-16 or not text, and Ansible reads only UTF-8.", SAVE_AS_UTF_8)
    if data is not None and not data.strip():
        raise InputError(f"{path} is empty.", "List the hosts in it, one on each line.")


def raise_known_fault(path: Path) -> None:
    """Look for the usual causes in a file that Ansible could not parse."""
    data = _content(path)
    if data is None:
        return
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, and Ansible reads nothing else.", SAVE_AS_UTF_8) from None
    if path.suffix in YAML_SUFFIXES:
        yaml_mappings(path, text)  # It raises for a tab and the like.
    elif path.suffix and _is_yaml(text):
        raise InputError(f"{path} is YAML, which Ansible knows by the suffix.", f"Rename it to {path.stem}.yml.")
    elif data.startswith(codecs.BOM_UTF8) and not _is_yaml(text):
        raise InputError(f"{path} starts with a byte-order mark, which Ansible takes for a host.", SAVE_AS_UTF_8)


def _content(path: Path) -> bytes | None:
    """None for a folder or a program."""
    if os.path.isdir(path):
        return None
    if os.path.exists(path) and not path.is_file():
        raise InputError(f"{path} is no regular file, and Ansible reads it more than once.", "Save it to a file.")
    if os.access(path, os.R_OK | os.X_OK):  # Every file from a Windows drive may be executed, so that says little.
        with path.open("rb") as file:
            if file.read(4).startswith((b"#!", b"\x7fELF")):
                return None
    return read_bytes(path, "an Ansible inventory", _LIMIT_MB)


def _is_yaml(text: str) -> bool:
    """Whether it is a mapping of groups. A list of hosts or an ini file is a plain text to YAML, or an error."""
    try:
        return isinstance(yaml.compose(text, yaml.SafeLoader), yaml.MappingNode)
    except (yaml.YAMLError, RecursionError):
        return False
