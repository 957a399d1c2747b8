"""Judge what `up` installs: a lock before it is downloaded, and its packages once they are there."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ongpu._fit.judge import judge
from ongpu._fit.verdict import PackageCode
from ongpu._fit.wording import reason
from ongpu._model.diagnosis import FrameworkVerdict, worst_verdicts
from ongpu._model.environment import Environment
from ongpu._model.fact import present
from ongpu._model.finding import Finding
from ongpu._model.lock import Lock
from ongpu._model.snapshot import Machine
from ongpu._model.step import Step
from ongpu._model.target import Target

_CHOOSE_AGAIN = Step(reason="Run `ongpu up` without --locked, which chooses again for this machine", manual=True)
_GIVE_WHOLE_COPY = Step(reason="Give --cuda-home a whole toolkit, and --cudnn a whole cuDNN", manual=True)
# What lies in the binaries. The shell's settings, caches and compilers are for `doctor` and the proof to judge.
_OF_BINARIES = (
    "cpu-only-build", "cuda-library-missing", "driver-too-old", "gpu-lacks-feature", "gpu-too-new", "gpu-too-old",
    "jit-only", "library-damaged",
)  # fmt: skip


class StackVerdict(Struct):
    verdicts: list[FrameworkVerdict] = []
    findings: list[Finding] = []


def lock_findings(lock: Lock, targets: Sequence[Target]) -> Iterator[Finding]:
    """Find what shows without a download that a lock made for other machines cannot serve these."""
    plan = lock.plan
    platforms = {target.platform for target in plan.targets}
    for target in targets:
        if platforms and target.platform not in platforms:
            summary = f"The lock is for {min(platforms)}, not {target.platform}"
            yield Finding(cause="python-unsupported", summary=summary, fix=[_CHOOSE_AGAIN])
        for gap in judge(PackageCode(cuda=plan.cuda), target).gaps if plan.device == "gpu" else ():
            if gap.fails:
                summary = f"The lock {reason(gap, among_machines=len(targets) > 1)}"
                yield Finding(cause=gap.cause, summary=summary, fix=[_CHOOSE_AGAIN])


def judge_stack(lock: Lock, environment: Environment, machines: Sequence[Machine]) -> StackVerdict:
    """Ask `doctor` about the locked packages. `environment` has its installations."""
    from ongpu._diagnose.environment import diagnose

    locked = {wheel.name for wheel in lock.wheels}
    installations = [found for found in environment.installations if found.package.name in locked]
    names = {found.name for found in installations} | set(lock.plan.frameworks)
    result = StackVerdict()
    for machine in _one_of_each_kind(machines):
        diagnosis = diagnose(replace(machine.snapshot, environment=present(environment)), machine_file=machine.file)
        result.verdicts += [verdict for verdict in diagnosis.frameworks if verdict.name in names]
        for finding in diagnosis.findings:
            if finding.cause in _OF_BINARIES and names.intersection(finding.frameworks):
                _mend_fix(finding, lock)
                result.findings += [finding] if finding not in result.findings else []
    result.verdicts = worst_verdicts(result.verdicts)
    return result


def _one_of_each_kind(machines: Sequence[Machine]) -> list[Machine]:
    kinds = {Target.of(machine).nameless: machine for machine in machines}
    return [machine for target, machine in kinds.items() if target.gpus]


def _mend_fix(finding: Finding, lock: Lock) -> None:
    """The lock knows better than `doctor` where a package came from."""
    built = [wheel for wheel in lock.request.built if wheel.name in finding.frameworks]
    if built and finding.cause in ("gpu-too-old", "gpu-too-new"):
        argv = ["ongpu", "build", built[0].source]
        finding.fix = [Step(reason="Build it again.", argv=argv, grade="changes-environment")]
    elif lock.plan.manual and finding.cause == "cuda-library-missing":
        finding.fix = [_GIVE_WHOLE_COPY]
