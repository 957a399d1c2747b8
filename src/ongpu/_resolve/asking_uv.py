"""Ask uv which releases of the wanted packages go together, and word what it could not tell."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ongpu._install.environment.other_packages import is_version
from ongpu._install.uv.graph import Resolution, resolve_graph
from ongpu._install.uv.process import Unsatisfiable
from ongpu._install.uv.unreadable import UnreadableReleases
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._model.plan import Plan, Request
from ongpu._packages.spellings import name_in
from ongpu._packages.wants import Wants
from ongpu._resolve.period import later_dates, move_date
from ongpu._resolve.problem import Problem
from ongpu._resolve.stack import allowed_pythons

_FALLBACK_PYTHONS = ("3.12", "3.11", "3.10", "3.9", "3.8", "3.7", "3.6")
_MOST_LINES = 8


class Resolver:
    """Resolves what is wanted at the time of asking. What is installed stays where it can."""

    def __init__(self, request: Request, wants: Wants, problem: Problem, python: str) -> None:
        self.python = python
        self._request, self._wants, self._problem = request, wants, problem
        self._unreadable: dict[str, UnreadableReleases] = {}
        # The ordinary index knows a framework's build by its public version.
        installed = {name: version.partition("+")[0] for name, version in problem.installed.items()}
        self._prefer = {name: version for name, version in installed.items() if is_version(version)}

    def resolve(self, limits: Sequence[str] = (), *, as_of: str | None = None, python: str | None = None) -> Resolution:
        request, wants, python = self._request, self._wants, python or self.python
        if python not in self._unreadable:
            platform = self._problem.platform
            self._unreadable[python] = UnreadableReleases(python, platform, request.sources, may_build=False)
        return resolve_graph(
            [*wants.others, *_framework_specs(wants)],
            [*wants.constraints, *limits],
            python=python,
            target=self._problem.targets[0],
            sources=request.sources,
            as_of=as_of or request.as_of,
            unreadable=self._unreadable[python],
            prefer=self._prefer,
            editable=wants.editable,
        )

    def resolve_on_any_python(self) -> Resolution:
        """Resolve on the Python that the frameworks prefer, else on one that the other packages accept."""
        try:
            return self.resolve()
        except Unsatisfiable as error:
            blames_python = any(word in error.message for word in ("Python", "ABI tag"))
            others = allowed_pythons([self._problem.own_python, *_FALLBACK_PYTHONS], self._problem)
            for python in dict.fromkeys(others if blames_python else ()):
                with suppress(Unsatisfiable):
                    if python != self.python:
                        resolution, self.python = self.resolve(python=python), python
                        return resolution
            raise


def _framework_specs(wants: Wants) -> Iterator[str]:
    """Name the frameworks as the ordinary index has them, which is enough to learn which versions go together."""
    for want in wants.frameworks.values():
        if not want.is_bystander and want.name in (want.framework.catalogued or want.framework.distributions):
            yield want.name + want.specifier
            yield from (name + specifier for name, specifier in want.companions.items())


def check_date(uv: Resolver, plan: Plan, wants: Wants) -> Plan:
    """An old stack's own date holds only if the other packages had come out by then. Else a near one may."""
    assert plan.as_of
    pins = {f"{package.name}=={package.version}" for package in plan.packages}
    # The releases that were resolved without the date may have come after it.
    plan.constraints = [line for line in plan.constraints if line not in pins]

    def serves(day: str) -> bool:
        with suppress(Unsatisfiable):
            return bool(uv.resolve(plan.constraints, as_of=day, python=plan.python))
        return False

    try:
        try:
            uv.resolve(plan.constraints, as_of=plan.as_of, python=plan.python)
        except Unsatisfiable as error:
            uv.resolve(plan.constraints, python=plan.python)
            move_date(plan, next(filter(serves, later_dates(plan.as_of)), None), error.message.splitlines()[1:3])
    except Unsatisfiable as error:
        return refused(plan, error)
    except OngpuError as error:  # Many source archives of that time run only on a Python of that time.
        summary = f"Whether these can be had as of {plan.as_of} shows only as they are installed: {_names(wants)}"
        evidence = error.message.splitlines()[1:2]
        plan.findings.append(Finding(cause="could-not-check", severity="note", summary=summary, evidence=evidence))
    return plan


def refused(plan: Plan, error: OngpuError) -> Plan:
    finding = Finding(
        cause="dependency-mismatch",
        summary="The packages that were asked for cannot be installed together",
        evidence=[*error.message.splitlines()[:_MOST_LINES], error.next_step],
    )
    return Plan(fits=False, python=plan.python, findings=[finding], targets=plan.targets)


def not_looked_up(wants: Wants, python: str) -> Finding:
    summary = f"uv does not serve Python {python}, so these are resolved only as they are installed: {_names(wants)}"
    return Finding(cause="could-not-check", severity="note", summary=summary)


def _names(wants: Wants) -> str:
    return ", ".join(name_in(line) or line for line in wants.others[:_MOST_LINES])


def not_checked(wants: Wants, error: OngpuError) -> Finding:
    return Finding(
        cause="could-not-check",
        severity="warning",
        summary=f"Could not check whether these bring a framework with them: {_names(wants)}",
        evidence=error.message.splitlines()[:_MOST_LINES],
    )
