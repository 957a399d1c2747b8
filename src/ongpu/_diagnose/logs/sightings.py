"""Turn a scan's matches into what each says about a cause."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from msgspec.structs import replace

from ongpu._diagnose.cause import Cause
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.logs.scan import Hit, Scan
from ongpu._diagnose.logs.vetting import vetted, with_groups
from ongpu._diagnose.signs import Clue, Reading, Sign
from ongpu._model.explanation import LogLine
from ongpu._model.finding import Confidence, Severity
from ongpu._probe.secrets import redacted_quote

_LONGEST_MEANING = 500


class Sighting(NamedTuple):
    cause: str
    severity: Severity
    confidence: Confidence
    odds: int
    place: tuple[int, int]
    line: LogLine
    facts: Facts

    @property
    def weight(self) -> tuple[int, int, int, tuple[int, int]]:
        """The lowest is the most telling."""
        severity, confidence = get_args(Severity).index(self.severity), get_args(Confidence).index(self.confidence)
        return severity, confidence, -self.odds, self.place

    @property
    def is_failure(self) -> bool:
        return self.severity == "error" and self.confidence != "possible"


def sightings(scan: Scan, causes: Iterable[Cause], facts: Facts) -> Iterator[Sighting]:
    signs = [(cause, sign) for cause in causes for sign in cause.signs]
    seen = list(_seen(scan, [one for one in signs if not one[1].is_fallback], facts))
    yield from seen
    if not any(one.is_failure for one in seen):
        yield from _seen(scan, [one for one in signs if one[1].is_fallback], facts)


def _seen(scan: Scan, signs: list[tuple[Cause, Sign]], facts: Facts) -> Iterator[Sighting]:
    for cause, sign in signs:
        if (sign.needs and not scan.hits(sign.needs)) or (sign.unless and scan.hits(sign.unless)):
            continue
        yield from filter(None, (_sighting(cause, sign, hit, facts) for hit in scan.hits(sign.pattern)))


def _sighting(cause: Cause, sign: Sign, hit: Hit, of_log: Facts) -> Sighting | None:
    facts = with_groups(of_log.about(state=sign.state), hit.groups)
    reading = sign.judge(Clue(hit.groups, facts)) if sign.judge else Reading()
    if reading is None:
        return None
    confidence = reading.confidence or sign.confidence
    if confidence == "possible" and cause.is_linux_only and facts.os in ("windows", "macos") and not facts.container:
        return None
    meaning = re.sub(r"\{(\w+)\}", lambda name: hit.groups.get(name[1], "…"), reading.meaning or sign.meaning)
    return Sighting(
        cause=cause.name,
        severity="note" if cause.name == "harmless" else reading.severity or sign.severity,
        confidence=confidence,
        odds=sign.odds,
        place=hit.place,
        line=replace(hit.line, meaning="".join(filter(str.isprintable, redacted_quote(meaning)[:_LONGEST_MEANING]))),
        facts=vetted(reading.facts, facts) if reading.facts else facts,
    )
