"""Why a job stayed on the CPU or failed: from the machine, from its environment, and from what it printed."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ongpu._collect.installations.reading import survey_environment
from ongpu._collect.snapshot import take_snapshot
from ongpu._diagnose.causes.framework.device_not_selected import CAUSE as NOT_SELECTED
from ongpu._diagnose.environment import diagnose
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.steps import by_hand
from ongpu._jobs.explain import explain_text
from ongpu._jobs.run.preparation import Check
from ongpu._model.errors import InputError
from ongpu._model.fact import present
from ongpu._model.finding import Finding
from ongpu._model.run_report import RunReport, Verdict
from ongpu._model.snapshot import Snapshot
from ongpu._packages.registry import frameworks
from ongpu._probe.driver import SUSPECTS
from ongpu._probe.variables import read_variables
from ongpu._watch.observer import Observer


class Inquiry:
    """`text` is the job's stderr, if it was read."""

    def __init__(self, check: Check, observer: Observer, text: str | None) -> None:
        self._check, self._lookout, self._text = check, observer, text

    def why_on_cpu(self, report: RunReport) -> list[Finding]:
        found = [*self._of_machine(), *self._of_frameworks(), *self._of_output(self._snapshot)]
        return _distinct(found) or [self._not_selected(report)]

    def why_it_failed(self, verdict: Verdict) -> list[Finding]:
        if verdict == "unobserved":  # This machine says nothing about where the work ran.
            return _distinct(self._of_output(None))
        if self._text is not None:
            # Most failures are the program's own, and should not wait for the environment to be read.
            is_ours = self._text and explain_text(self._text, self._check.snapshot).findings
            return _distinct(self._of_output(self._snapshot)) if is_ours else []
        if verdict == "gpu":
            return []
        return [replace(one, confidence="possible") for one in _distinct([*self._of_machine(), *self._of_frameworks()])]

    @cached_property
    def _snapshot(self) -> Snapshot:
        """As the job's Python saw the machine, which is asked again if a script changed what leads to the driver."""
        snapshot, env = self._check.snapshot, self._lookout.env
        variables = read_variables(env)
        has_changed = any(variables.get(name) != snapshot.variables.get(name) for name in SUSPECTS)
        snapshot = take_snapshot(env) if has_changed else replace(snapshot, variables=variables)
        if self._lookout.python is None:
            return snapshot
        try:
            return replace(snapshot, environment=present(survey_environment(Path(self._lookout.python), env)))
        except InputError:
            return snapshot

    def _of_machine(self) -> list[Finding]:
        return self._check.faults(self._snapshot)

    def _of_frameworks(self) -> list[Finding]:
        """A framework that the job did not load is not to blame. A short job may not show what it loaded."""
        loaded = self._lookout.packages
        modules = {name: framework.module for name, framework in frameworks().items()}
        of_machine = {one.cause for one in diagnose_machine(self._snapshot, with_asides=True)}
        found = [one for one in _errors(diagnose(self._snapshot).findings) if one.cause not in of_machine]
        if not loaded:
            return found
        names = {name for name, module in modules.items() if any(package.startswith(module) for package in loaded)}
        used = [one for one in found if names.intersection(one.frameworks) or loaded.intersection(one.frameworks)]
        return used if names - {"triton"} else [replace(one, confidence="possible") for one in found]

    def _of_output(self, snapshot: Snapshot | None) -> list[Finding]:
        return _errors(explain_text(self._text, snapshot, "stderr").findings) if self._text else []

    def _not_selected(self, report: RunReport) -> Finding:
        held_context = bool(report.usage and report.usage.held_context)
        evidence = [
            "it opened the GPU, and launched no kernel" if held_context else "it never opened the GPU",
            "no fault was found in the machine or the environment",
        ]
        finding = NOT_SELECTED.found(
            Facts(), "The program did not send its work to the GPU", evidence, "error", "likely"
        )
        finding.fix = [by_hand('Ask for the GPU in the program, as with model.to("cuda") in PyTorch.')]
        if report.verdict == "stopped":
            finding.fix.append(by_hand("If it was still starting, give --within more time."))
        return finding


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [one for one in findings if one.severity == "error" and one.cause != "could-not-check"]


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One for each cause. Guesses are dropped once a cause is shown."""
    by_cause: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda one: one.confidence == "possible"):
        by_cause.setdefault(finding.cause, finding)
    return [one for one in by_cause.values() if one.confidence != "possible"] or list(by_cause.values())
