"""Read YAML as nodes, which keep their line and their spelling: a loaded 3.10 would be 3.1."""

import re
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer, ComposerError
from yaml.resolver import Resolver

from ongpu._model.errors import InputError
from ongpu._system.text import decode

# libyaml takes a tab where Compose does, as after a colon. PyYAML's own parser takes none.
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# What to look for in the line at which the parser stopped, the cause, and the next step.
_USUAL_FAULTS = (
    (r"^[ -]*\t", "it is indented with a tab", "Indent with spaces."),
    ("\u00a0", "it has a no-break space, as text from a web page does", "Type ordinary spaces in its place."),
)


class _Composer(Composer, Resolver):
    """Builds the nodes in Python, since libyaml crashes on deep nesting, and refuses what no tool can use."""

    def __init__(self, content: str | bytes) -> None:
        Composer.__init__(self)
        Resolver.__init__(self)
        parser = _Parser(content)
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # An anchor may be defined again.
        return super().compose_node(parent, index)

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        # To YAML a no-break space is a letter, so lines that are laid out with it become one word.
        if not node.style and re.match(r"(?:-|\w+:)?\u00a0", node.value):
            raise ComposerError(problem="a no-break space stands for a space", problem_mark=node.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise ComposerError(problem=f"the key {key.value[:40]!r} stands twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return node


def yaml_mappings(path: Path, content: str | bytes) -> list[yaml.MappingNode]:
    """The documents that are mappings. Bytes must be UTF-8, or UTF-16 with a byte-order mark."""
    documents = []
    try:
        composer = _Composer(content)
        while composer.check_node():
            documents.append(composer.get_node())
    except yaml.MarkedYAMLError as error:
        raise _refusal(path, decode(content) if isinstance(content, bytes) else content, error) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not valid YAML: {error.reason}.", "Save it as plain text in UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is not valid YAML.", "Check that it is the right file.") from None
    return [document for document in documents if isinstance(document, yaml.MappingNode)]


def _refusal(path: Path, text: str, error: yaml.MarkedYAMLError) -> InputError:
    index = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[index : index + 1])
    start = f"{path}, line {index + 1}: this is not valid YAML"
    for sign, cause, next_step in _USUAL_FAULTS:
        if re.search(sign, line):
            return InputError(f"{start}: {cause}.", next_step)
    return InputError(f"{start}: {error.problem}.", "Correct that line, and check its indentation.")
