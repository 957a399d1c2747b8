"""Will this environment use the GPU on this machine, and if not, why."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from ongpu._diagnose.case import Case
from ongpu._diagnose.cause import causes_in
from ongpu._diagnose.causes.framework.not_installed import not_installed
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.names import subject_names
from ongpu._diagnose.steps import by_hand
from ongpu._diagnose.subject import Subject
from ongpu._diagnose.verdicts import Judgement, could_not_check, excused, fold_under, judge, unread
from ongpu._model.diagnosis import Diagnosis, EnvironmentSummary, FrameworkVerdict
from ongpu._model.environment import Environment
from ongpu._model.finding import Finding, by_severity, has_error
from ongpu._model.snapshot import Machine, Snapshot
from ongpu._model.target import Target
from ongpu._packages.registry import frameworks as known_frameworks

T = TypeVar("T")


def diagnose(snapshot: Snapshot, frameworks: Sequence[str] = (), *, machine_file: str | None = None) -> Diagnosis:
    """Judge the named frameworks, or all that are installed. `ok` means that no finding is an error."""
    case, environment = Case(snapshot=snapshot, machine_file=machine_file), snapshot.environment.value
    frameworks = [name for given in frameworks for name in subject_names(given, environment)]
    answer = snapshot.driver.cuda.value
    result = Diagnosis(
        ok=False,
        findings=diagnose_machine(snapshot, with_asides=True),
        gpus=snapshot.gpus,
        driver=snapshot.driver.version.value,
        driver_cuda=answer.version if answer else None,
        system=system_words(snapshot),
    )
    if environment is None:
        _add_unseen(result, frameworks, f"the Python environment: {snapshot.environment.reason or 'none was found'}")
    else:
        result.environment = EnvironmentSummary(
            executable=environment.executable,
            python=environment.python,
            kind=environment.kind,
            prefix=environment.prefix,
        )
        _Findings(case, environment, _distinct(frameworks), result).judge_all()
    result.findings = by_severity(_merged(result.findings))
    result.ok = not has_error(result.findings)
    return result


class _Findings:
    """The frameworks of one environment, each judged once and after the one that it runs on."""

    def __init__(self, case: Case, environment: Environment, named: list[str], result: Diagnosis) -> None:
        target = Target.of(Machine(name="this machine", snapshot=case.snapshot))
        self._facts = case.facts_in(environment, target)
        self._case, self._environment, self._named, self._result = case, environment, named, result
        self._subjects = {
            one.name: Subject(case=case, target=target, environment=environment, installation=one)
            for one in environment.installations
        }
        self._judged: dict[str, Judgement | None] = {}
        result.findings += _start_failure(environment)
        # These checks see the whole environment, and say which frameworks each finding concerns.
        self._of_builds = [one for cause in causes_in("compiling") for one in cause.check(case) if one.frameworks]
        self._of_machine = [one for one in result.findings if not one.frameworks]

    def judge_all(self) -> None:
        listed = (name for name in known_frameworks() if self._is_listed(name))
        names = self._named or _distinct([*self._subjects, *listed])
        for name in sorted(names, key=self._came_along):
            self._judge(name)
        for name in self._named:
            self._judge_companions(name)
        if all(map(self._came_along, names)):
            where = self._environment.prefix
            self._result.unchecked.append(f"No GPU framework is installed in {where}, so only the machine was judged.")

    def _judge(self, name: str) -> Judgement | None:
        if name not in self._judged:
            self._judged[name] = None  # Ends a circle in a snapshot that was edited.
            subject = self._subjects.get(name)
            self._judged[name] = self._judge_present(subject) if subject else self._judge_absent(name)
        return self._judged[name]

    def _judge_companions(self, name: str) -> None:
        """They belong to a framework that was named, and get a line of their own only for a fault of their own."""
        framework, base = known_frameworks().get(name), self._judged[name]
        for companion in framework.companions if framework and base else ():
            if companion in self._subjects and companion not in self._judged:
                judgement = self._judge(companion)
                if judgement and base and judgement.cause == base.cause:
                    self._result.frameworks.pop()

    def _judge_present(self, subject: Subject) -> Judgement:
        name, runs_on = subject.name, subject.installation.runs_on
        base = self._judge(runs_on) if runs_on else None
        if base and runs_on not in self._subjects and subject.installation.kind == "framework":
            base = replace(base, effect="no-device")
        own = [replace(one, frameworks=[name]) for one in self._of_builds if name in one.frameworks]
        judgement = judge(subject, [*self._of_machine, *own], base)
        judgement.findings += own
        if base and subject.installation.kind == "extension":
            fold_under(base, judgement, name)
        if self._environment.failure:
            judgement.verdict = "broken"
        counts = not self._came_along(name)
        self._result.findings += judgement.findings if counts else excused(judgement)
        self._result.unchecked += [f"{name}: {line}" for line in unread(subject)]
        self._result.frameworks.append(
            FrameworkVerdict(
                name=name,
                version=subject.installation.version,
                verdict=judgement.verdict,
                cuda=subject.installation.cuda,
                cause=judgement.cause,
                counts=counts,
            )
        )
        return judgement

    def _judge_absent(self, name: str) -> Judgement:
        if self._is_listed(name):
            _add_unseen(self._result, [name], f"{name}: it is listed as installed, and its files were not read")
            return Judgement(verdict="unknown", effect="doubt", cause=self._result.frameworks[-1].cause)
        finding = not_installed(name, self._facts)
        self._result.findings.append(finding)
        self._result.frameworks.append(FrameworkVerdict(name=name, version=None, verdict="broken", cause=finding.cause))
        return Judgement(verdict="broken", effect="import-fails", cause=finding.cause)

    def _is_listed(self, name: str) -> bool:
        framework = known_frameworks().get(name)
        return any(map(self._environment.find, framework.distributions if framework else [name]))

    def _came_along(self, name: str) -> bool:
        """Whether it is installed with no sign that the user sends GPU work through it."""
        if self._named:
            return False
        if framework := known_frameworks().get(name):
            lacks_gpu_part = framework.proven_with is not None and not self._environment.find(framework.proven_with)
            return framework.comes_along or lacks_gpu_part
        subject = self._subjects.get(name)
        return subject is not None and subject.installation.has_gpu_code is None  # It merely opens the driver.


def system_words(snapshot: Snapshot) -> str:
    system = snapshot.system
    distro, container = system.distro.value, system.container.value
    words = [distro.name if distro else None, system.os, system.arch, "in a container" if container else None]
    return ", ".join(filter(None, words))


def _start_failure(environment: Environment) -> Iterator[Finding]:
    if environment.failure:
        fix = by_hand("Find the .pth file or sitecustomize.py at fault with `python -v`, or make a new environment.")
        yield could_not_check(f"{environment.executable} does not start", [environment.failure], [fix])


def _add_unseen(result: Diagnosis, names: Sequence[str], reason: str) -> None:
    result.unchecked.append(reason)
    for name in names:
        fix = by_hand("Run `ongpu doctor` or `ongpu snapshot` on that machine, with --python naming the environment.")
        finding = could_not_check(f"Whether {name} will use the GPU is not known", [reason], [fix])
        result.findings.append(replace(finding, frameworks=[name]))
        result.frameworks.append(FrameworkVerdict(name=name, version=None, verdict="unknown", cause=finding.cause))


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for one cause, however many frameworks it reaches. An error takes in its cause's warnings."""
    merged: list[Finding] = []
    for finding in by_severity(findings):
        first = next((one for one in merged if one.cause == finding.cause and _belongs(finding, one)), None)
        if first is None:
            merged.append(replace(finding))
            continue
        first.symptoms = [line for line in _distinct([*first.symptoms, *finding.symptoms]) if line != first.summary]
        likewise = [f"likewise: {finding.summary}"] if finding.summary != first.summary else []
        first.evidence = _distinct([*first.evidence, *likewise, *finding.evidence])
        first.frameworks = _distinct([*first.frameworks, *finding.frameworks]) if first.frameworks else []
        new = [step for step in finding.fix if step not in first.fix]
        # What needs no root goes before the first step that does, which may begin an alternative.
        first.fix = sorted([*first.fix, *new], key=lambda step: step.needs_root or step.manual) if new else first.fix
    return merged


def _belongs(finding: Finding, first: Finding) -> bool:
    if first.severity == finding.severity:
        return bool(finding.frameworks)
    return first.severity == "error" and finding.severity == "warning" and not finding.frameworks


def _distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))
