"""Split a Dockerfile into instructions, by BuildKit's grammar: directives, continued lines, flags and heredocs."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct

from ongpu._containers.files.source import SourceFile, Text
from ongpu._model.errors import InputError

_KEYWORDS = (
    "ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL MAINTAINER ONBUILD RUN SHELL STOPSIGNAL USER "
    "VOLUME WORKDIR"
)
_WORD = r"""(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+"""
_JSON_STRING = r'"((?:[^"\\]|\\.)*)"'


class Instruction(Struct, frozen=True):
    keyword: str
    start: int  # Its offset in the file.
    flags: Text
    arguments: Text  # With the lines joined.
    heredocs: tuple[Text, ...]

    def exec_form(self) -> list[Text] | None:
        """Its strings, when it is a JSON list."""
        try:
            strings = json.loads(self.arguments.value) if self.arguments.value.startswith("[") else None
        except (ValueError, RecursionError):
            return None
        if strings is None or not all(isinstance(string, str) for string in strings):
            return None
        spans = (found.span(1) for found in re.finditer(_JSON_STRING, self.arguments.value))
        return [_unescaped(self.arguments.cut(*span)) for span in spans]


def escape_of(source: SourceFile) -> str:
    """The character that continues a line. Directives count only at the very top."""
    for line in source.lines():
        directive = re.fullmatch(r"(?i)\s*#\s*(syntax|escape|check)\s*=\s*(\S.*)", line.value.rstrip())
        if not directive:
            break
        if directive[1].lower() == "escape" and directive[2] in ("\\", "`"):
            return directive[2]
    return "\\"


def read_instructions(source: SourceFile) -> Iterator[Instruction]:
    escape, lines = escape_of(source), source.lines()
    for line in filter(_is_code, lines):
        whole = _continued(line, lines, escape)
        head = re.match(r"\s*(\S+)\s*((?:--\S+\s*)*)", whole.value)
        if not head:
            continue
        keyword, start = head[1].upper(), whole.origins[head.start(1)]
        if keyword.startswith("BOOTSTRAP:"):
            raise InputError(f"{source.name} is an Apptainer definition.", "Build it, and check the .sif file.")
        if keyword not in _KEYWORDS.split():
            raise InputError(
                f"{source.place(start)}: {head[1][:40]!r} is not a Dockerfile instruction.",
                f"Check that this is a Dockerfile, and that the line before ends in {escape} if it goes on here.",
            )
        arguments = whole.cut(head.end(), len(whole.value.rstrip()))
        takes_heredocs = keyword in ("RUN", "COPY", "ADD", "ONBUILD")
        markers = _heredoc_markers(arguments.value) if takes_heredocs else ()
        heredocs = tuple(_heredoc(name, is_indented, lines, source.place(start)) for name, is_indented in markers)
        yield Instruction(keyword, start, whole.cut(*head.span(2)), arguments, heredocs)


def _is_code(line: Text) -> bool:
    return line.value.strip()[:1] not in ("", "#")


def _continued(line: Text, lines: Iterator[Text], escape: str) -> Text:
    """Join an instruction's lines, without the comments and empty lines among them."""
    parts = []
    while (bare := line.value.rstrip(" \t\r\n")).endswith(escape):
        parts.append(line.cut(0, len(bare) - 1))
        line = next(filter(_is_code, lines), Text())
    return Text.joined([*parts, line])


def _heredoc_markers(arguments: str) -> Iterator[tuple[str, bool]]:
    words = re.findall(_WORD, arguments) if "<<" in arguments else []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if marker := re.fullmatch(r"[0-9]*<<(-?)([^<]*)", word):
            name = marker[2] or following
            # `$(( 1 << 20 ))` is no heredoc.
            if marker[2] or re.fullmatch(r"""['"]?[A-Za-z_]\w*['"]?""", name):
                yield re.sub(r"""["'\\]""", "", name), bool(marker[1])


def _heredoc(name: str, is_indented: bool, lines: Iterator[Text], place: str) -> Text:
    body: list[Text] = []
    for line in lines:
        if line.value.lstrip("\t" if is_indented else "").rstrip() == name:
            return Text.joined(body)
        body.append(line)
    raise InputError(f"{place}: this heredoc never ends.", f"Put {name[:40]} on a line of its own after it.")


def _unescaped(string: Text) -> Text:
    parts, done = [], 0
    for escaped in re.finditer(r"\\(?:u.{4}|.)", string.value):
        char = json.loads(f'"{escaped[0]}"')
        parts += [string.cut(done, escaped.start()), Text(char, (string.origins[escaped.start()],))]
        done = escaped.end()
    return Text.joined([*parts, string.cut(done)])
