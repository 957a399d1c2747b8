"""Changes to the words of a Dockerfile, before they are placed in the file."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from ongpu._containers.files.source import Edit, Word


class Splice(NamedTuple):
    word: Word
    start: int
    end: int
    new: str


class Rewrite(NamedTuple):
    """Splices that make sense only together."""

    subject: Word
    splices: list[Splice]
    is_of_archive: bool = False

    @property
    def edits(self) -> list[Edit | None]:
        return [one.word.splice(one.start, one.end, one.new) for one in self.splices]

    @property
    def in_words(self) -> str:
        word = self.splices[0].word
        value = word.value
        for one in sorted((one for one in self.splices if one.word is word), key=lambda one: -one.start):
            value = value[: one.start] + one.new + value[one.end :]
        return f"{word.shown} becomes {Word.given(value, '').shown}"


class Obstacle(Exception):  # noqa: N818 - reads as what happened
    """Why something cannot be converted."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.fix = fix


def replacing(words: Iterable[Word], pattern: str, new: str) -> list[Splice]:
    """Each match in each word, or its group if it has one."""
    found = ((word, one) for word in words for one in re.finditer(pattern, word.value))
    return [Splice(word, *one.span(one.lastindex or 0), new) for word, one in found if one[one.lastindex or 0] != new]


def becoming(word: Word, new: str) -> list[Splice]:
    """The smallest change of whole numbers and names that makes it read `new`."""
    old_pieces, new_pieces = (re.findall(r"[\d.]+|[A-Za-z]+|.", one) for one in (word.value, new))
    offsets = [0, *accumulate(map(len, old_pieces))]
    changes = SequenceMatcher(None, old_pieces, new_pieces, autojunk=False).get_opcodes()
    return [
        Splice(word, offsets[start], offsets[end], "".join(new_pieces[new_start:new_end]))
        for kind, start, end, new_start, new_end in changes
        if kind != "equal"
    ]


def beside(word: Word, text: str, *, before: bool = False) -> list[Splice]:
    """Further words for a command. None fit where this one is quoted, as in a JSON list."""
    written = word.source.text
    if written[word.start : word.end] != word.value or written[word.end : word.end + 1] in ("'", '"'):
        return []
    return [Splice(word, 0, 0, f"{text} ") if before else Splice(word, len(word.value), len(word.value), f" {text}")]
