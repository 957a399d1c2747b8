"""What a cause's reader is given of a match in a log, and what it makes of it."""

from collections.abc import Callable

from msgspec import Struct

from ongpu._diagnose.facts import Facts
from ongpu._model.finding import Confidence, Severity


class Clue(Struct, frozen=True):
    """One match of a sign."""

    groups: dict[str, str]  # The named groups that matched, with no line break in them.
    facts: Facts  # What the whole log names: the system, capabilities, driver and framework.


class ClueReading(Struct, frozen=True, kw_only=True):
    """What a clue means. What is left as None stays as the sign has it."""

    meaning: str | None = None
    confidence: Confidence | None = None
    severity: Severity | None = None
    facts: Facts | None = None


ClueReader = Callable[[Clue], ClueReading | None]  # None rejects the match.
