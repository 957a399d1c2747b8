"""Text that remembers where in a file each character came from, so that an edit touches nothing else."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ongpu._install.index.urls import without_credentials
from ongpu._model.errors import InputError
from ongpu._system.text import NOT_TEXT, EditableText, read_bytes

UNKNOWN = "\0"  # Stands for what only a build would tell. No file that is read holds it.
_OUTSIDE = -1
_LIMIT_MB = 1


class Text(Struct, frozen=True):
    value: str = ""
    origins: tuple[int, ...] = ()  # The offset of each character in the file.

    @classmethod
    def given(cls, value: str) -> "Text":
        """Text from outside the file."""
        return cls(value, (_OUTSIDE,) * len(value))

    @classmethod
    def joined(cls, parts: Iterable["Text"]) -> "Text":
        pieces = list(parts)
        return cls("".join(piece.value for piece in pieces), tuple(at for piece in pieces for at in piece.origins))

    def cut(self, start: int, end: int | None = None) -> "Text":
        return Text(self.value[start:end], self.origins[start:end])

    @property
    def is_one_piece(self) -> bool:
        return _OUTSIDE not in self.origins and all(at + 1 == following for at, following in pairwise(self.origins))


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class SourceFile:
    """A file, decoded so that encoding it again gives the same bytes."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data = name, data
        try:
            self._file = EditableText(data)
        except UnicodeError:
            raise InputError(f"{name} {NOT_TEXT}.", "Check that it is the right file, and save it as UTF-8.") from None
        self.text = self._file.text
        self._line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", self.text))]

    @classmethod
    def read(cls, path: Path, what: str) -> "SourceFile":
        return cls(str(path), read_bytes(path, what, _LIMIT_MB))

    def lines(self) -> Iterator[Text]:
        """Each line with its end, and without the marks that editors put at the start and the end of a file."""
        first = len(self.text) - len(self.text.lstrip("\ufeff"))
        for start, end in pairwise([first, *self._line_starts[1:], len(self.text.rstrip("\x1a"))]):
            yield Text(self.text[start:end], tuple(range(start, end)))

    def word(self, text: Text) -> "Word":
        return Word(text, self, text.origins[0], text.origins[-1] + 1)

    def place(self, offset: int) -> str:
        return f"{self.name}:{bisect_right(self._line_starts, offset)}" if self.text else self.name

    def edited(self, edits: Iterable[Edit]) -> "SourceFile":
        """The file after these edits, which must not overlap."""
        parts, done = [], 0
        for start, end, text in sorted(set(edits)):
            parts += [self.text[done:start], text]
            done = end
        return SourceFile(self.name, self._file.encode("".join([*parts, self.text[done:]])))


class Word(Struct, frozen=True):
    """A word without its quotes, and with its variables filled in."""

    text: Text
    source: SourceFile
    start: int  # Where it is used. Its characters may come from the variables' definitions.
    end: int

    @classmethod
    def given(cls, value: str, place: str) -> "Word":
        """A word that stands in no file that is being edited."""
        return cls(Text.given(value), SourceFile(place, b""), 0, 0)

    @property
    def value(self) -> str:
        return self.text.value

    @property
    def shown(self) -> str:
        return without_credentials(self.value[:4096])[:300].replace(UNKNOWN, "${...}")

    @property
    def place(self) -> str:
        return self.source.place(self.start)

    def splice(self, start: int, end: int, new: str) -> Edit | None:
        """The edit that puts `new` in place of these characters. None when they do not stand together in the file."""
        origins = self.text.origins
        if start < end:
            is_there = self.text.cut(start, end).is_one_piece
            return Edit(origins[start], origins[end - 1] + 1, new) if is_there else None
        if start < len(origins):
            return None if origins[start] == _OUTSIDE else Edit(origins[start], origins[start], new)
        # A suffix goes where the word is put together, and so leaves `$VERSION` as it is for its other uses.
        at = origins[-1] + 1 if origins and self.text.is_one_piece else self.end
        return Edit(at, at, new)
