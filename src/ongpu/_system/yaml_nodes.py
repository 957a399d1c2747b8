"""YAML as people really save it, as nodes, which keep their line and their spelling: a loaded 3.10 would be 3.1."""

import re
from pathlib import Path

import yaml

from ongpu._model.errors import InputError


def yaml_mappings(path: Path, text: str) -> list[yaml.MappingNode]:
    """The documents that are mappings."""
    text = re.sub(r"(?m)^[ \t\u00a0]+", lambda indent: indent[0].expandtabs(4), text)
    text = re.sub("[\t\u00a0]", " ", text)
    try:
        documents = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {error.problem}.", "Check the indentation.") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not valid YAML.", "Check that it is the right file.") from None
    return [document for document in documents if isinstance(document, yaml.MappingNode)]
