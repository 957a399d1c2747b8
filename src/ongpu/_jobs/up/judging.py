"""Whether an installed stack may stay: its binaries fit, and it computes where it can be tried."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ongpu._install.environment.site_files import Supplies
from ongpu._jobs.up.built import built_findings
from ongpu._jobs.up.checks import binary_findings
from ongpu._jobs.up.order import Order
from ongpu._model.environment import Environment
from ongpu._model.finding import as_warning, has_error
from ongpu._model.lock import Lock, LockedPackage
from ongpu._model.outcome import Outcome
from ongpu._model.plan import Plan
from ongpu._model.target import Target
from ongpu._packages.registry import framework_of


def judge(
    result: Outcome,
    lock: Lock,
    environment: Environment,
    order: Order,
    supplies: Supplies,
    targets: Sequence[Target],
    progress: Callable[[str], None],
) -> None:
    findings = binary_findings(lock, environment, supplies, targets)
    built = [wheel for wheel in lock.request.built if wheel.name != order.rebuilding]
    findings += built_findings(built, targets if lock.plan.device == "gpu" else ())
    if order.locked and lock.request.or_cpu:
        findings = [as_warning(finding) for finding in findings]
    # The plan's doubt about a release that it had not read is settled now.
    result.findings = [one for one in result.findings if not (one.cause == "could-not-check" and one.frameworks)]
    said = {finding.cause for finding in result.findings}
    result.findings += [one for one in findings if one.severity != "note" or one.cause not in said]
    result.ok = result.fits = not has_error(findings)
    names, here = lock.plan.frameworks, next((machine for machine in order.machines if machine.is_here), None)
    if result.ok and lock.plan.device == "gpu" and not all(machine.is_here for machine in order.machines):
        result.proof_owed = ["ongpu", "verify", *names, "--python", result.env]
    if result.ok and (here or lock.plan.device == "cpu") and names:
        from ongpu._jobs.verify import verify

        proven = verify(
            Path(environment.executable),
            names,
            or_cpu=lock.request.or_cpu and (lock.plan.device == "cpu" or order.locked),
            cpu_only=lock.plan.device == "cpu",
            machine=here,
            progress=progress,
        )
        said = {finding.cause for finding in result.findings if finding.severity != "note"}
        result.findings += [one for one in proven.findings if one.severity == "error" or one.cause not in said]
        result.ok, result.proofs = proven.ok, proven.proofs


def to_prove(plan: Plan, wheels: Sequence[LockedPackage]) -> list[str]:
    """A framework that the plan did not foresee is checked and proven like the rest."""
    found = ((wheel.name, framework_of(wheel.name)) for wheel in wheels)
    brought = (one.name for name, one in found if one and one.builds and name in one.distributions)
    return list(dict.fromkeys([*plan.frameworks, *brought]))
