"""One finding for each cause that a log shows, with causes above their symptoms."""

from collections.abc import Iterable, Mapping

from ongpu._diagnose.cause import Cause
from ongpu._diagnose.logs.sightings import Sighting
from ongpu._diagnose.ranking import follows_from
from ongpu._model.explanation import LogFinding, LogLine

_MOST_CANDIDATES = 4
_MOST_LINES = 3


def conclude(sightings: Iterable[Sighting], causes: Mapping[str, Cause]) -> list[LogFinding]:
    ordered = sorted(sightings, key=lambda one: one.weight)
    by_cause: dict[str, list[Sighting]] = {}
    for sighting in _without_settled(ordered, causes):
        by_cause.setdefault(sighting.cause, []).append(sighting)
    best = [own[0] for own in by_cause.values()]
    roots = [one for one in best if not any(_explains(other, one, causes) for other in best)]
    symptoms = {root.cause: [one for one in best if _explains(root, one, causes)] for root in roots}
    # A root stands as high as the best of its symptoms would have.
    roots.sort(key=lambda root: min(one.weight for one in [root, *symptoms[root.cause]]))
    surplus = [one for one in roots if one.confidence == "possible" and one.severity != "note"][_MOST_CANDIDATES:]
    return [
        _finding(causes[root.cause], by_cause[root.cause], symptoms[root.cause])
        for root in roots
        if root not in surplus
    ]


def _without_settled(ordered: list[Sighting], causes: Mapping[str, Cause]) -> list[Sighting]:
    """A vague line has no other candidates once another line shows one of them, or what leads to one."""
    vague = [one for one in ordered if one.confidence == "possible"]
    failures = [one for one in ordered if one.is_failure]
    reach = {one.cause: {one.cause} | follows_from(one.cause, causes) for one in failures}
    settled = {
        candidate.place
        for candidate in vague
        for failure in failures
        if candidate.cause in reach[failure.cause]
        and (failure.place != candidate.place or failure.confidence == "certain")
    }
    shown = {one.place for one in failures if one.confidence == "certain"}
    return [
        one for one in ordered if one.confidence != "possible" or one.place not in settled | shown or one.cause in reach
    ]


def _explains(root: Sighting, other: Sighting, causes: Mapping[str, Cause]) -> bool:
    if not root.is_failure or root.cause == other.cause:
        return False
    if causes[other.cause].is_last_resort:
        return not causes[root.cause].is_last_resort
    if other.cause not in follows_from(root.cause, causes):
        return False
    return root.cause not in follows_from(other.cause, causes)  # In a circle, neither is the symptom.


def _finding(cause: Cause, own: list[Sighting], symptoms: list[Sighting]) -> LogFinding:
    best = own[0]
    by_place: dict[tuple[int, int], LogLine] = {}
    for sighting in own:
        by_place.setdefault(sighting.place, sighting.line)
    lines = list(by_place.values())[:_MOST_LINES]
    return LogFinding(
        cause=cause.name,
        severity=best.severity,
        confidence=best.confidence,
        summary=cause.title,
        evidence=[line.cited for line in lines],
        lines=lines,
        fix=list(best.fix) or cause.fix(best.facts),
        frameworks=[best.facts.framework] if best.facts.framework else [],
        symptoms=[one.line.cited for one in symptoms if one.place not in by_place],
    )
