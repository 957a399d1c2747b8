"""A cause that was found, with what shows it and what cures it."""

from collections.abc import Iterable
from typing import Literal, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import replace

from ongpu._model.step import Step

Severity = Literal["error", "warning", "note"]
Confidence = Literal["certain", "likely", "possible"]


class Finding(Struct, kw_only=True):
    """What was found, and its cure. Whatever keeps the work off the GPU has the severity `error`."""

    cause: str
    severity: Severity = "error"
    confidence: Confidence = "certain"
    summary: str
    evidence: list[str] = []
    fix: list[Step] = []
    frameworks: list[str] = []  # Those it affects; empty when it concerns the whole machine.
    symptoms: list[str] = []  # What else was seen that follows from this cause.


AnyFinding = TypeVar("AnyFinding", bound=Finding)


def note(summary: str, evidence: Iterable[str] = ()) -> Finding:
    """Something that the user should know, and that is no fault."""
    return Finding(cause="harmless", severity="note", summary=summary, evidence=list(evidence))


def by_severity(findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    """Errors first, and otherwise in the order given."""
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def as_warning(finding: Finding) -> Finding:
    """Soften a fault that does not stop this work, as under --or-cpu."""
    return replace(finding, severity="warning") if finding.severity == "error" else finding
