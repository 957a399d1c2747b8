"""What `doctor --fix` is about to do, and what came of it."""

from collections.abc import Iterator, Sequence

from ongpu._model.diagnosis import Diagnosis
from ongpu._model.repair import Remedy, Repair, ShellChange
from ongpu._render.diagnosis import verdict_lines
from ongpu._render.findings import finding_lines, step_lines
from ongpu._render.terminal import BAD, GOOD, NOTE, WARN, Line, styled

_STATES = {"done": (GOOD, "Done"), "failed": (BAD, "Failed"), "skipped": (NOTE, "Skipped")}


def remedy_lines(remedies: Sequence[Remedy]) -> Iterator[Line]:
    for remedy in remedies:
        yield [styled(remedy.summary, "bold"), "  ", styled(f"[{remedy.cause}]", "dim")]
        yield from step_lines(remedy.steps, "Fix", graded=True)


def repair_lines(repair: Repair, diagnosis: Diagnosis) -> Iterator[Line]:
    """These follow the diagnosis that holds afterwards."""
    yield ""
    for result in repair.results:
        mark, word = _STATES[result.state]
        yield [mark, f"{word}: {result.step.reason}  ", styled(f"[{result.cause}]", "dim")]
        if result.detail:
            yield f"    {result.detail}"
    nothing = "Nothing more was changed" if repair.results else "Nothing was changed"
    if repair.declined:
        yield [WARN, f"{nothing}: the fixes were not approved. Say yes in a terminal, or add --yes."]
    elif not repair.results:
        yield [NOTE, f"{nothing}." if repair.shell or not diagnosis.ok else "There was nothing to fix."]
    faults = (finding for finding in diagnosis.findings if finding.severity != "note")
    if any(step.manual or step.grade == "needs-root" for finding in faults for step in finding.fix):
        yield [NOTE, "The steps above that need root or a person are yours to take: ongpu never runs them."]
    if repair.shell:
        yield from _shell_lines(repair.shell, diagnosis)


def _shell_lines(change: ShellChange, as_it_is: Diagnosis) -> Iterator[Line]:
    names = ", ".join([*change.step.unset, *change.step.env])
    yield [WARN, f"Your shell still has {names} as before: no program can change that for it. Paste this:"]
    yield ["    ", styled(change.step.command, "command")]
    yield "  If a profile, a job script or an image sets it, change it there too."
    outcome = f"That removes {', '.join(change.removes)}" if change.removes else "That alone removes no cause"
    yield f"  Probed again with the change. {outcome}, and then:"
    for line in verdict_lines(change.diagnosis):
        yield ["    ", *line]
    known = {finding.cause for finding in as_it_is.findings}
    hidden = [found for found in change.diagnosis.findings if found.severity != "note" and found.cause not in known]
    yield from finding_lines(hidden)
