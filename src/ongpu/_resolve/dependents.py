"""Plan for ordinary packages, which may bring a framework with them or hold one to a version."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from ongpu._catalog.markers import marker_environment
from ongpu._catalog.pythons import uv_serves
from ongpu._install.uv.process import Unsatisfiable
from ongpu._install.uv.resolver import compile_requirements
from ongpu._install.uv.unreadable import UnreadableReleases
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._model.plan import Plan, Request
from ongpu._packages.wants import Wants, apply_constraints, chosen_framework, name_in
from ongpu._resolve.negotiation import Compile, Resolve, disagreements, framework_specs, negotiate
from ongpu._resolve.period import later_dates, move_date
from ongpu._resolve.problem import Problem
from ongpu._resolve.stack import allowed_pythons
from ongpu._system.progress import Progress

Pose = Callable[[Wants, Problem], Problem]


_FALLBACK_PYTHONS = ("3.12", "3.11", "3.10", "3.9", "3.8", "3.7", "3.6")
_MOST_LINES = 8


def plan_with_dependents(
    request: Request, wants: Wants, base: Problem, pose: Pose, resolve: Resolve, progress: Progress
) -> Plan:
    """`pose` makes the problem for what is wanted so far."""

    @cache
    def unreadable_for(python: str) -> UnreadableReleases:
        return UnreadableReleases(python, base.platform, request.sources, may_build=False)

    def compile_with(
        specs: Sequence[str], limits: Sequence[str], python: str, as_of: str | None = request.as_of
    ) -> dict[str, str]:
        requirements, constraints = [*wants.others, *specs], [*wants.constraints, *limits]
        return compile_requirements(
            requirements,
            constraints,
            python=python,
            target=base.targets[0],
            sources=request.sources,
            as_of=as_of,
            unreadable=unreadable_for(python),
            editable=wants.editable,
        )

    problem = pose(wants, base)
    plan = resolve(problem, wants)
    if not plan.fits or not plan.python or _is_closed_network(request, problem):
        return plan
    if not uv_serves(plan.python):
        plan.findings.append(_not_looked_up(wants, plan.python))
        return plan
    progress("Asking uv what the other packages need")
    try:
        python, free = _resolve_freely(compile_with, wants, problem, plan.python)
    except OngpuError as error:
        # An environment may already have a package that no index does.
        if isinstance(error, Unsatisfiable) and not problem.installed.keys() & set(map(name_in, wants.others)):
            return _refused(plan, error)
        plan.findings.append(_not_checked(wants, error))
        return plan
    if python != plan.python:
        base = replace(base, python=python)
    brought = _add_brought(wants, free, marker_environment(base.platform, python))
    problem = pose(wants, base)
    plan = resolve(problem, wants)
    if plan.fits and plan.python and (plan.python != python or disagreements(plan, wants, free)):
        plan = negotiate(
            compile_with,
            plan,
            wants,
            free,
            python,
            lambda fixed: pose(wants, replace(base, python=fixed or base.python)),
            resolve,
        )
    plan.findings += brought
    has_own_date = plan.fits and plan.as_of and not request.as_of
    return _check_date(compile_with, plan, wants) if has_own_date else plan


def _check_date(compile_with: Compile, plan: Plan, wants: Wants) -> Plan:
    """An old stack's own date holds only if the other packages had come out by then. Else a near one may."""
    assert plan.python
    assert plan.as_of
    specs, python = list(framework_specs(wants)), plan.python

    def serves(day: str) -> bool:
        with suppress(Unsatisfiable):
            return bool(compile_with(specs, plan.constraints, python, day))
        return False

    try:
        try:
            compile_with(specs, plan.constraints, plan.python, plan.as_of)
        except Unsatisfiable as error:
            compile_with(specs, plan.constraints, plan.python)
            move_date(plan, next(filter(serves, later_dates(plan.as_of)), None), error.message.splitlines()[1:3])
    except Unsatisfiable as error:
        return _refused(plan, error)
    except OngpuError as error:  # Many source archives of that time run only on a Python of that time.
        summary = f"Whether these can be had as of {plan.as_of} shows only as they are installed: {_names(wants)}"
        evidence = error.message.splitlines()[1:2]
        plan.findings.append(Finding(cause="could-not-check", severity="note", summary=summary, evidence=evidence))
    return plan


def _is_closed_network(request: Request, problem: Problem) -> bool:
    """There, what the environment already has is in no folder for uv to find."""
    return request.sources.offline and bool(problem.installed)


def _resolve_freely(compile_with: Compile, wants: Wants, problem: Problem, first: str) -> tuple[str, dict[str, str]]:
    """On the Python that the frameworks prefer, else on one that the other packages accept."""
    specs = list(framework_specs(wants))
    try:
        return first, compile_with(specs, (), first)
    except Unsatisfiable as error:
        blames_python = any(word in error.message for word in ("Python", "ABI tag"))
        others = allowed_pythons([problem.own_python, *_FALLBACK_PYTHONS], problem) if blames_python else []
        for python in dict.fromkeys(one for one in others if one != first):
            try:
                return python, compile_with(specs, (), python)
            except Unsatisfiable:
                continue
        raise


def _add_brought(wants: Wants, resolved: dict[str, str], markers: dict[str, str]) -> list[Finding]:
    notes = []
    for name in resolved:
        framework = chosen_framework(name)
        if framework is None or framework.name in wants.given:
            continue
        if any((found.name, found.version) == (name, resolved[name]) for found in wants.editable):
            if name in framework.distributions:
                wants.frameworks.pop(framework.name, None)
                wants.given.append(framework.name)
            continue
        known = wants.frameworks.get(framework.name)
        if known is None or known.is_bystander:
            summary = f"{framework.name} comes in through the other packages, so its build was chosen too"
            notes.append(Finding(cause="harmless", severity="note", summary=summary, frameworks=[framework.name]))
        want = wants.want(framework.name)
        want.is_bystander = False
        if name in framework.companions:
            want.companions.setdefault(name, "")
    apply_constraints(wants, markers)
    return notes


def _refused(plan: Plan, error: OngpuError) -> Plan:
    finding = Finding(
        cause="dependency-mismatch",
        summary="The packages that were asked for cannot be installed together",
        evidence=[*error.message.splitlines()[:_MOST_LINES], error.next_step],
    )
    return Plan(fits=False, python=plan.python, findings=[finding], targets=plan.targets)


def _not_looked_up(wants: Wants, python: str) -> Finding:
    summary = f"uv does not serve Python {python}, so these are resolved only as they are installed: {_names(wants)}"
    return Finding(cause="could-not-check", severity="note", summary=summary)


def _names(wants: Wants) -> str:
    return ", ".join(name_in(line) or line for line in wants.others[:_MOST_LINES])


def _not_checked(wants: Wants, error: OngpuError) -> Finding:
    return Finding(
        cause="could-not-check",
        severity="warning",
        summary=f"Could not check whether these bring a framework with them: {_names(wants)}",
        evidence=error.message.splitlines()[:_MOST_LINES],
    )
