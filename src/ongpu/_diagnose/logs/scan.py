"""One pass over logs of any length, which keeps the first few matches of each pattern."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ongpu._diagnose.logs.gate import Gate
from ongpu._diagnose.logs.passage import Match, Passage, passages
from ongpu._diagnose.logs.patterns import compiled, letters_of, need_of
from ongpu._model.explanation import LogLine

_MOST_VARIANTS = 200  # Matches with different groups, of one pattern.
_MOST_SUSPICIOUS = 7
_ALARM = r"error|failed|failure|fatal|exception|cannot|could not|unable to|not found|killed|aborted|segmentation fault"
_OPENING = 4  # Passages.


class Hit(NamedTuple):
    place: tuple[int, int]  # The log's number and the line's.
    line: LogLine
    groups: dict[str, str]


class Scan:
    def __init__(self, signs: Iterable[str], context: Mapping[str, int]) -> None:
        """Prepare to look for signs, and for `context`: patterns that mean nothing alone, each with how many different
        matches of it are enough.

        Signs are looked for everywhere. In a long log, context with common words would take most of the time, so past
        the opening it is looked for only beside a sign and at the end.
        """
        self._signs = set(signs)
        self._limits = {**context, _ALARM: 1, **dict.fromkeys(self._signs, _MOST_VARIANTS)}
        self._gate = Gate(self._limits)
        self._hits: dict[str, dict[tuple[tuple[str, str], ...], Hit]] = {}
        self._finished: set[str] = set()
        self._resting: set[str] = set()
        self._runs: Counter[str] = Counter()
        self._last_alarms: deque[LogLine] = deque(maxlen=_MOST_SUSPICIOUS)
        self._logs = 0

    def read(self, name: str, blocks: Iterable[str]) -> bool:
        """Scan one log, and say whether it held any text."""
        self._logs += 1
        has_text = False
        routine: set[bytes] = set()
        self._runs.clear()
        self._resting.clear()
        for number, passage in enumerate(passages(blocks)):
            has_text = has_text or bool(passage.text.strip())
            if number == _OPENING:
                self._resting |= self._gate.costly() - self._signs
            if not passage.has_only(routine):
                self._read_passage(name, passage, routine)
                routine = passage.routine() if number >= _OPENING else routine
        self._last_alarms += _alarms_at_the_end(name, passage.parts[-1])
        return has_text

    def hits(self, pattern: str) -> list[Hit]:
        """The first match with each set of groups, in the order of the logs."""
        return sorted(self._hits.get(pattern, {}).values(), key=lambda hit: hit.place)

    def suspicious(self) -> list[LogLine]:
        """The first line that sounds like a failure, and the last few."""
        distinct: dict[tuple[str, int], LogLine] = {}
        for line in [*(hit.line for hit in self.hits(_ALARM)), *self._last_alarms]:
            distinct.setdefault((line.file, line.line), line)
        return list(distinct.values())

    def _read_passage(self, name: str, passage: Passage, routine: set[bytes]) -> None:
        """Search a passage, less its `routine` lines: those that were read many times already, with other numbers."""
        passed = self._gate.passed(passage.distinct_letters(), self._finished | self._resting)
        parts = [part for part in passage.parts if not part.has_only(routine)] if passed else []
        news = {pattern for pattern in passed if self._search(pattern, name, parts)}
        if passage.is_last or news & self._signs:
            for pattern in self._resting - self._finished:
                self._search(pattern, name, passage.parts)
        self._runs.update(set(passed) - self._signs)
        self._resting.update(pattern for pattern in passed if self._runs[pattern] > _OPENING)

    def _search(self, pattern: str, name: str, parts: list[Passage]) -> bool:
        """Record the matches of one pattern, and say whether any is new."""
        hits = self._hits.setdefault(pattern, {})
        before = len(hits)
        for part, match in _matches(pattern, parts):
            variant = tuple(match.groups.items())
            if variant not in hits:
                line = _line(name, part, match)
                hits[variant] = Hit((self._logs, line.line), line, match.groups)
            if len(hits) >= self._limits[pattern] or not compiled(pattern).groupindex:
                self._finished.add(pattern)
                break
        return len(hits) > before


def _matches(pattern: str, parts: list[Passage]) -> Iterator[tuple[Passage, Match]]:
    for part in parts:
        if need_of(pattern).is_met(part.letters.__contains__):
            for match in part.matches(compiled(pattern)):
                yield part, match


def _line(name: str, passage: Passage, match: Match) -> LogLine:
    return LogLine(file=name, line=passage.line_of(match), text=passage.quote(match))


def _alarms_at_the_end(name: str, passage: Passage) -> list[LogLine]:
    found = re.compile(rf"(?i)(?:{_ALARM})[^\r\n]*").finditer(passage.text)
    distinct: dict[bytes, Match] = {}
    for alarm in found:
        distinct.setdefault(letters_of(alarm[0]), Match(alarm.start(), alarm.start() + 1, {}))
    return [_line(name, passage, match) for match in list(distinct.values())[-_MOST_SUSPICIOUS:]]
