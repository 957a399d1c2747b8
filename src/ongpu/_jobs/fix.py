"""Apply the fixes that need neither root nor a person, and diagnose again.

Steps come only from a diagnosis of this machine that is made here. None is ever read from a file.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ongpu._jobs.doctor import doctor
from ongpu._model.diagnosis import Diagnosis
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._model.repair import Remedy, Repair, ShellChange, StepResult
from ongpu._model.step import Step
from ongpu._repair.steps import take
from ongpu._system.progress import Progress
from ongpu._system.variables import variables_set

_ROUNDS = 10  # One fault can hide the next.

Variables = dict[str, str | None]  # None stands for unsetting one.


def fix(
    frameworks: Sequence[str] = (),
    *,
    python: str | None = None,
    approve: Callable[[list[Remedy]], bool],
    progress: Progress,
) -> tuple[Diagnosis, Repair]:
    """The diagnosis that holds afterwards in the caller's shell, and what was done.

    `approve` is asked before each round of changes. Variables are only tried out, which changes nothing.
    """
    repair = Repair()
    variables: Variables = {}
    tried: list[Step] = []
    latest = doctor(frameworks, python=python)
    for _ in range(_ROUNDS):
        remedies = _remedies(latest.findings, tried)
        settings, changes = _only(remedies, _sets_variables), _only(remedies, lambda step: not _sets_variables(step))
        if settings:  # One at a time and first: each builds on the variable's last value, and may be all that is wrong.
            for step in settings[0].steps:
                variables |= dict.fromkeys(step.unset) | step.env
                tried.append(step)
        elif not changes:
            break
        elif approve(changes):
            tried += [step for remedy in changes for step in remedy.steps]
            with variables_set(variables):
                repair.results += apply_remedies(changes, progress)
        else:
            repair.declined = changes
            break
        progress("Diagnosing again" + (f", with {', '.join(variables)} changed" if variables else ""))
        with variables_set(variables):
            latest = doctor(frameworks, python=python)
    if not variables:
        return latest, repair
    as_it_is = doctor(frameworks, python=python)
    return as_it_is, replace(repair, shell=_shell_change(variables, as_it_is, latest))


def _is_automatic(step: Step) -> bool:
    has_work = bool(step.argv or step.action or step.env or step.unset)
    return has_work and not step.manual and step.grade != "needs-root"


def _sets_variables(step: Step) -> bool:
    return not step.argv and not step.action


def _remedies(findings: Sequence[Finding], tried: Sequence[Step]) -> list[Remedy]:
    """A note is no fault, so it is not acted on. A fix that has had its turn gets no second one."""
    return [
        Remedy(cause=finding.cause, summary=finding.summary, steps=steps)
        for finding in findings
        if finding.severity != "note"
        and (steps := [step for step in finding.fix if _is_automatic(step) and not _is_among(step, tried)])
    ]


def _only(remedies: Sequence[Remedy], wanted: Callable[[Step], bool]) -> list[Remedy]:
    return [replace(one, steps=steps) for one in remedies if (steps := list(filter(wanted, one.steps)))]


def _is_among(step: Step, steps: Sequence[Step]) -> bool:
    """Two fixes may give different reasons for the same work."""
    return any((step.command, step.action) == (other.command, other.action) for other in steps)


def apply_remedies(remedies: Sequence[Remedy], progress: Progress) -> list[StepResult]:
    """A step that fails stops its own fix, and no other. A step that two fixes share is taken once."""
    results: list[StepResult] = []
    for remedy in remedies:
        has_failed = False
        for step in remedy.steps:
            earlier = next((one for one in results if one.state != "skipped" and _is_among(step, [one.step])), None)
            if has_failed:
                detail = "The step before it failed."
                results.append(StepResult(cause=remedy.cause, step=step, state="skipped", detail=detail))
            elif earlier:
                has_failed = earlier.state == "failed"
            else:
                results.append(_attempt(remedy.cause, step, progress))
                has_failed = results[-1].state == "failed"
    return results


def _attempt(cause: str, step: Step, progress: Progress) -> StepResult:
    progress(step.reason)
    try:
        return StepResult(cause=cause, step=step, state="done", detail=take(step, progress))
    except OngpuError as error:
        return StepResult(cause=cause, step=step, state="failed", detail=str(error))


def _shell_change(variables: Variables, as_it_is: Diagnosis, changed: Diagnosis) -> ShellChange:
    env = {name: value for name, value in variables.items() if value is not None}
    step = Step(reason="Paste this into your shell.", env=env, unset=[name for name in variables if name not in env])
    remaining = {finding.cause for finding in changed.findings}
    causes = dict.fromkeys(finding.cause for finding in as_it_is.findings if finding.severity != "note")
    return ShellChange(step=step, removes=[cause for cause in causes if cause not in remaining], diagnosis=changed)
