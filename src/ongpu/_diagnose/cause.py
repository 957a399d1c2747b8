"""The record that each file in `causes` fills in, and how those files are found."""

import importlib
import os
from collections.abc import Callable, Iterable
from functools import cache

from msgspec import Struct

from ongpu._diagnose.case import Case
from ongpu._diagnose.clue import ClueReader
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.subject import Effect, Fault, Subject
from ongpu._model.finding import Confidence, Finding, Severity
from ongpu._model.step import Step
from ongpu._packages.signs import Sign

_FOLDER = os.path.join(os.path.dirname(__file__), "causes")


class Cause(Struct, frozen=True, kw_only=True):
    name: str  # Its file's name, with hyphens.
    title: str
    explanation: str  # A short page for people.
    check: Callable[[Case], Iterable[Finding]] = lambda _case: ()  # Some causes show only in a log or a proof.
    check_framework: Callable[[Subject], Iterable[Fault]] = lambda _subject: ()  # Run on each installed one.
    fix: Callable[[Facts], list[Step]]  # It must give useful steps for `Facts()` too.
    signs: tuple[Sign, ...] = ()  # How it shows in a log. A known package's own lines lie in its folder.
    readers: dict[str, ClueReader] = {}  # For the signs that name one, the packages' too.
    explains: tuple[str, ...] = ()  # The causes that are only its symptoms when both are found.
    is_aside: bool = False  # It bears on other work than what runs here, so `plan` and `verify` leave it out.
    is_linux_only: bool = False  # It is no candidate for a vague line from Windows or macOS.
    is_last_resort: bool = False  # Any other error explains it.

    def found(
        self,
        facts: Facts,
        summary: str,
        evidence: Iterable[str],
        severity: Severity = "error",
        confidence: Confidence = "certain",
    ) -> Finding:
        return Finding(
            cause=self.name,
            severity=severity,
            confidence=confidence,
            summary=summary,
            evidence=list(evidence),
            fix=self.fix(facts),
        )

    def fault(
        self, facts: Facts, summary: str, evidence: Iterable[str], effect: Effect | None, *, sure: bool = True
    ) -> Fault:
        """What keeps `facts.framework` off the GPU. With no effect only some operations fail, which is a warning."""
        if effect is None:
            return self.warning(facts, summary, evidence)
        confidence: Confidence = "certain" if sure else "likely"
        if effect == "doubt":
            confidence = "possible"
        return Fault(self.found(facts, summary, evidence, "error", confidence), effect)

    def warning(self, facts: Facts, summary: str, evidence: Iterable[str]) -> Fault:
        return Fault(self.found(facts, summary, evidence, "warning", "likely"))


def areas() -> list[str]:
    return sorted(name for name in os.listdir(_FOLDER) if name.isidentifier() and name[0] != "_")


@cache
def causes_in(area: str) -> list[Cause]:
    files = sorted(name for name in os.listdir(os.path.join(_FOLDER, area)) if name.endswith(".py") and name[0] != "_")
    return [importlib.import_module(f"{__package__}.causes.{area}.{file[:-3]}").CAUSE for file in files]


@cache
def causes() -> dict[str, Cause]:
    return {cause.name: cause for area in areas() for cause in causes_in(area)}
