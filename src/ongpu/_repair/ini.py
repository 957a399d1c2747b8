"""Set keys in an ini file, and leave every other byte as it was. configparser would drop the comments."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from ongpu._system.text import EditableText


class _Entry(Struct, kw_only=True):
    """A section's header, or a key with the lines that continue its value."""

    section: str
    key: str | None
    indent: str
    lines: list[int]


def with_keys(data: bytes, sections: Mapping[str, Mapping[str, str]]) -> bytes:
    """The file with these keys set. As for Python, a section's name is exact and a key's case does not matter.

    Raises UnicodeError for what is not text.
    """
    file = EditableText(data)
    text = file.text
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text.removeprefix(mark))
    for section, keys in sections.items():
        for key, value in keys.items():
            _set_key(lines, section, key, value, newline)
    return file.encode(mark + "".join(lines))


def _set_key(lines: list[str], section: str, key: str, value: str, newline: str) -> None:
    entries = [entry for entry in _entries(lines) if entry.section == section]
    holders = [entry for entry in entries if entry.key == key.lower()]
    for entry in reversed(holders):
        first, *continued = entry.lines
        for number in reversed(continued):
            del lines[number]
        lines[first : first + 1] = _with_value(lines[first], value, entry.indent, newline)
    if holders:
        return
    at = entries[-1].lines[-1] + 1 if entries else len(lines)
    if at and not lines[at - 1].endswith(("\r", "\n")):
        lines[at - 1] += newline
    gap = [""] if lines and lines[-1].strip() else []
    added = [f"{entries[-1].indent}{key} = {value}"] if entries else [*gap, f"[{section}]", f"{key} = {value}"]
    lines[at:at] = [line + newline for line in added]


def _with_value(line: str, value: str, indent: str, newline: str) -> list[str]:
    """The line with a new value. A comment after it moves above, since Python 3 would read it as part of it."""
    body = line.rstrip("\r\n")
    name, separator, old = re.split(r"([=:][ \t]*)", body, maxsplit=1)
    comment = re.search(r"(?:^|[ \t])([#;].*)", old)
    changed = name + separator + value + line[len(body) :]
    return [indent + comment[1] + newline, changed] if comment else [changed]


def _entries(lines: list[str]) -> Iterator[_Entry]:
    section, last = "", None
    for number, line in enumerate(lines):
        content, indent = line.strip(), line[: len(line) - len(line.lstrip())]
        if not content or content[0] in "#;":
            continue
        if last and last.key and len(indent) > len(last.indent):
            last.lines.append(number)
        elif header := re.match(r"\[([^]]+)\]", content):
            section = header[1]
            yield (last := _Entry(section=section, key=None, indent=indent, lines=[number]))
        elif setting := re.match(r"([^=:]+)[=:]", content):
            yield (last := _Entry(section=section, key=setting[1].strip().lower(), indent=indent, lines=[number]))
