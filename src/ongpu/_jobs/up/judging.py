"""Decide whether an installed stack may stay: its binaries fit, and it computes where it can be tried."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from ongpu._diagnose.stacks import StackVerdict, judge_stack
from ongpu._install.environment.remembered import Remembered
from ongpu._install.environment.site_files import Supplies
from ongpu._install.order import Order
from ongpu._model.environment import Environment
from ongpu._model.finding import Finding, as_warning, has_error
from ongpu._model.lock import Lock, LockedPackage
from ongpu._model.outcome import Outcome
from ongpu._model.plan import Plan
from ongpu._model.target import Target
from ongpu._packages.registry import framework_of
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)


def judge_binaries(result: Outcome, lock: Lock, environment: Environment, order: Order, supplies: Supplies) -> None:
    stack = _stack_verdict(lock, environment, order, supplies) if lock.plan.device == "gpu" else StackVerdict()
    findings = [finding for finding in stack.findings if finding.frameworks != [order.rebuilding]]
    if lock.request.or_cpu:
        findings = [_accepting_cpu(finding, lock, order) for finding in findings]
    # The plan's doubt about a release that it had not read is settled now.
    result.findings = [said for said in result.findings if not (said.cause == "could-not-check" and said.frameworks)]
    said_before = {(said.cause, *said.frameworks) for said in result.findings}
    for finding in findings:
        if finding.severity == "error" or (finding.cause, *finding.frameworks) not in said_before:
            result.findings.append(finding)
    result.verdicts = stack.verdicts
    result.ok = result.fits = not has_error(findings)


def prove(result: Outcome, lock: Lock, environment: Environment, order: Order, progress: Progress) -> None:
    """Prove it on this machine, or say what to run on the one that it is for."""
    names, on_cpu = lock.plan.frameworks, lock.plan.device == "cpu"
    here = next((machine for machine in order.machines if machine.is_here), None)
    was_judged = any(verdict.counts for verdict in result.verdicts)
    if (names or was_judged) and not on_cpu and not all(machine.is_here for machine in order.machines):
        result.proof_owed = ["ongpu", "verify", *names, "--python", result.env]
    if not names or not (here or on_cpu):
        return
    from ongpu._jobs.verify import verify

    or_cpu = lock.request.or_cpu and (on_cpu or order.locked)
    proven = verify(
        Path(environment.executable), names, or_cpu=or_cpu, cpu_only=on_cpu, machine=here, progress=progress
    )
    said = {finding.cause for finding in result.findings if finding.severity != "note"}
    result.findings += [new for new in proven.findings if new.severity == "error" or new.cause not in said]
    result.ok, result.proofs = proven.ok, proven.proofs


def to_prove(plan: Plan, wheels: Sequence[LockedPackage]) -> list[str]:
    """List the frameworks to prove. One that the plan did not foresee is proven like the rest."""
    names = list(plan.frameworks)
    for wheel in wheels:
        framework = framework_of(wheel.name)
        if framework and framework.builds and wheel.name in framework.distributions:
            names.append(framework.name)
    return list(dict.fromkeys(names))


def _accepting_cpu(finding: Finding, lock: Lock, order: Order) -> Finding:
    """A framework that was just chosen for the GPU must fit it. For the rest, --or-cpu accepts the CPU."""
    was_chosen = not order.locked and not set(lock.plan.frameworks).isdisjoint(finding.frameworks)
    return finding if was_chosen else as_warning(finding)


def _stack_verdict(lock: Lock, environment: Environment, order: Order, supplies: Supplies) -> StackVerdict:
    targets = [Target.of(machine) for machine in order.machines]
    circumstances = (targets, lock.plan.frameworks, supplies.library_folders)
    memory = Remembered(StackVerdict, environment, [wheel.name for wheel in lock.wheels], circumstances)
    if stack := memory.recall():
        log.debug("The same files were found to fit the same GPUs before")
        return stack
    from ongpu._collect.installations.reading import with_installations

    # It must work in any shell, so this one's library path does not count.
    variables = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    stack = judge_stack(lock, with_installations(environment, variables), order.machines)
    if not has_error(stack.findings) and not supplies.library_folders:
        memory.keep(stack)
    return stack
