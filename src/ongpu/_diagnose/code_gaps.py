"""Turn the judge's gaps in an installed package's GPU code into findings."""

from collections.abc import Iterator

from ongpu._diagnose.cause import Cause
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.subject import Effect, Fault, Subject, shadowed_own
from ongpu._fit.verdict import Gap
from ongpu._fit.wording import evidence, reason
from ongpu._model.installation import Library


def gaps_of(subject: Subject, cause: Cause) -> Iterator[Gap]:
    """Give the gravest gap with this cause for each GPU."""
    seen = set()
    for gap in subject.fit.gaps:
        if gap.cause == cause.name and gap.gpu not in seen:
            seen.add(gap.gpu)
            yield gap


def gap_fault(cause: Cause, subject: Subject, gap: Gap, facts: Facts, effect: Effect, what: str = "") -> Fault:
    """Word a gap. On a GPU that work does not go to by default, it is only a warning."""
    summary, lines = f"{what or subject.label} {reason(gap)}", gap_evidence(subject, gap)
    if gap.gpu and not subject.is_default(gap.gpu):
        return cause.warning(facts, summary, [*lines, "work goes to another GPU unless it asks for this one"])
    return cause.fault(facts, summary, lines, "doubt" if gap.is_doubtful else effect)


def gap_libraries(subject: Subject, gap: Gap) -> list[Library]:
    by_path = {library.path: library for library in subject.libraries}
    return [by_path[code.path] for code in gap.libraries]


def gap_evidence(subject: Subject, gap: Gap) -> list[str]:
    """List the libraries' targets, and how any from outside the environment came to be loaded."""
    lines = evidence(gap, name_of=subject.short) or [subject.installation.build_evidence]
    for library in gap_libraries(subject, gap):
        if intruder := _intruder(subject, library):
            lines += subject.copies(intruder)
    return list(dict.fromkeys(filter(None, lines)))


def gap_facts(subject: Subject, gap: Gap) -> Facts:
    """Gather the facts for a fix. The state is "shadowed" when only copies from outside the environment lack code."""
    intruders = [_intruder(subject, library) for library in gap_libraries(subject, gap)]
    if intruders and all(intruders) and (first := intruders[0]):
        return subject.facts(state="shadowed", library=first.path, found_by=first.found_by)
    return subject.facts()


def _intruder(subject: Subject, library: Library) -> Library | None:
    """Find the outside copy that brings this one in. Another cuDNN loads its own parts, and so never meets ours."""
    candidates = [library]
    if not library.distribution:
        candidates += [caller for caller in subject.libraries if caller.path == library.needed_by]
    return next(filter(shadowed_own, candidates), None)
