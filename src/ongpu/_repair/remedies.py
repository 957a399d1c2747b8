"""Which steps of a diagnosis's fixes can be taken without a person, and taking them in order."""

from collections.abc import Sequence

from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._model.repair import Remedy, StepResult
from ongpu._model.step import Step
from ongpu._repair.steps import take
from ongpu._system.progress import Progress


def open_remedies(findings: Sequence[Finding], tried: Sequence[Step]) -> tuple[list[Remedy], list[Remedy]]:
    """The automatic steps that have not had their turn: those that only set variables, and those that change things."""
    settings, changes = [], []
    for finding in findings:
        if finding.severity == "note":  # It is no fault.
            continue
        steps = [step for step in finding.fix if _is_automatic(step) and not _is_among(step, tried)]
        if setting := [step for step in steps if not (step.argv or step.action)]:
            settings.append(Remedy(cause=finding.cause, summary=finding.summary, steps=setting))
        if changing := [step for step in steps if step.argv or step.action]:
            changes.append(Remedy(cause=finding.cause, summary=finding.summary, steps=changing))
    return settings, changes


def apply_remedies(remedies: Sequence[Remedy], progress: Progress) -> list[StepResult]:
    """Take the steps. One that fails stops its own fix and no other, and one that two fixes share is taken once."""
    results: list[StepResult] = []
    for remedy in remedies:
        has_failed = False
        for step in remedy.steps:
            taken = [result for result in results if result.state != "skipped" and _is_among(step, [result.step])]
            if has_failed:
                detail = "The step before it failed."
                results.append(StepResult(cause=remedy.cause, step=step, state="skipped", detail=detail))
            elif taken:
                has_failed = taken[0].state == "failed"
            else:
                progress(step.reason)
                try:
                    results.append(StepResult(cause=remedy.cause, step=step, state="done", detail=take(step, progress)))
                except OngpuError as error:
                    results.append(StepResult(cause=remedy.cause, step=step, state="failed", detail=str(error)))
                    has_failed = True
    return results


def _is_automatic(step: Step) -> bool:
    has_work = bool(step.argv or step.action or step.env or step.unset)
    return has_work and not step.manual and step.grade != "needs-root"


def _is_among(step: Step, steps: Sequence[Step]) -> bool:
    """Whether one of them does the same work, for whatever reason."""
    return (step.command, step.action) in [(listed.command, listed.action) for listed in steps]
