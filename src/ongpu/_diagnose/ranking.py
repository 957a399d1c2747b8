"""Put the root cause first, with its symptoms folded under it."""

from collections.abc import Iterable, Mapping
from typing import get_args

from msgspec.structs import replace

from ongpu._diagnose.cause import Cause
from ongpu._model.finding import Confidence, Finding, Severity


def rank(findings: Iterable[Finding], causes: Mapping[str, Cause]) -> list[Finding]:
    """Order the root causes, each with the summaries of its symptoms. A cause that is not in `causes` is a root."""
    ordered = sorted(findings, key=_weight)
    roots, symptoms = [], []
    for finding in ordered:
        if any(_explains(candidate, finding, causes) for candidate in ordered):
            symptoms.append(finding)
        else:
            roots.append(finding)
    ranked = []
    for root in roots:
        own = [symptom for symptom in symptoms if _explains(root, symptom, causes)]
        symptoms = [symptom for symptom in symptoms if symptom not in own]
        ranked.append(replace(root, symptoms=[*root.symptoms, *(symptom.summary for symptom in own)]))
    return ranked


def follows_from(name: str, causes: Mapping[str, Cause]) -> set[str]:
    """The causes that this one explains, directly or through others."""
    reached: set[str] = set()
    waiting = [name]
    while waiting:
        cause = causes.get(waiting.pop())
        new = set(cause.explains if cause else ()) - reached
        reached |= new
        waiting += new
    return reached


def _weight(finding: Finding) -> tuple[int, int]:
    return get_args(Severity).index(finding.severity), get_args(Confidence).index(finding.confidence)


def _explains(root: Finding, symptom: Finding, causes: Mapping[str, Cause]) -> bool:
    if root.severity != "error" or root.cause == symptom.cause or symptom.cause not in causes:
        return False
    if causes[symptom.cause].is_last_resort:
        return root.cause not in causes or not causes[root.cause].is_last_resort
    return root.confidence != "possible" and symptom.cause in follows_from(root.cause, causes)
