"""Change keys of a TOML file, and keep every other byte of it.

tomlkit edits one table at a time. Given the whole file, it would put a new key under the comment that heads the next
table, and a new table in the midst of the user's.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import tomlkit

Keys = tuple[str, ...]


class _Section(NamedTuple):
    """A header and its keys. The comments and blank lines after the last key are no part of it."""

    table: Keys
    start: int  # Of its keys.
    end: int


def with_value(text: str, keys: Keys, value: object) -> str:
    """Set a key. A list keeps the layout and comments of the items that stay."""
    *table, key = keys
    for section in _sections(text):
        document = tomlkit.parse(text[section.start : section.end])
        holder: Any = document if tuple(table[: len(section.table)]) == section.table else None
        for name in table[len(section.table) :]:
            holder = holder.get(name) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            _assign(holder, key, value)
            return text[: section.start] + tomlkit.dumps(document) + text[section.end :]
    return with_value(f"{text}\n[{'.'.join(table)}]\n", keys, value)


def with_table_in_list(text: str, keys: Keys, table: Mapping[str, object]) -> str:
    """Add a table to a list of them, which is written either as [[headers]] or in brackets."""
    listed: Any = msgspec.toml.decode(text)
    for name in keys:
        listed = listed.get(name, {})
    if listed != {} and all(section.table != keys for section in _sections(text)):
        return with_value(text, keys, [*listed, table])
    return f"{text}\n[[{'.'.join(keys)}]]\n{tomlkit.dumps(table)}"


def _assign(holder: dict[str, Any], key: str, value: object) -> None:
    if not isinstance(value, list):
        holder[key] = _item(value)
        return
    if key not in holder:
        holder[key] = tomlkit.array().multiline(len(str(value)) > 80)
    _make_equal(holder[key], value)


def _make_equal(array: list[Any], wanted: Sequence[object]) -> None:
    for position, value in enumerate(wanted):
        while position < len(array) and array[position] != value and value in array[position:]:
            del array[position]
        if position == len(array):
            array.append(_item(value))
        elif array[position] != value and array[position] in wanted[position:]:
            array.insert(position, _item(value))
        elif array[position] != value:
            array[position] = _item(value)
    while len(array) > len(wanted):
        del array[len(array) - 1]


def _item(value: object) -> object:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _sections(text: str) -> Iterator[_Section]:
    table: Keys = ()
    start = 0
    for header in re.finditer(r"^[ \t]*\[.*\n", text, re.MULTILINE):
        if _is_toml(text[start : header.start()]):  # Or else this line lies within a list or a string.
            yield _Section(table, start, _end_of_keys(text, start, header.start()))
            table, start = _named_by(header[0]), header.end()
    yield _Section(table, start, _end_of_keys(text, start, len(text)))


def _end_of_keys(text: str, start: int, limit: int) -> int:
    lines = re.findall(r".*\n", text[start:limit])
    while lines and lines[-1].strip()[:1] in ("", "#") and _is_toml("".join(lines[:-1])):
        lines.pop()
    return start + sum(map(len, lines))


def _named_by(header: str) -> Keys:
    names, inner = [], msgspec.toml.decode(header)
    while isinstance(inner, dict) and inner:
        name, inner = inner.popitem()
        names.append(name)
    return tuple(names)


def _is_toml(text: str) -> bool:
    try:
        msgspec.toml.decode(text)
    except msgspec.DecodeError:
        return False
    return True
