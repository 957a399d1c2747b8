"""Settle on framework versions that both fit the GPU and suit the other packages."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from packaging.version import Version

from ongpu._install.uv.process import Unsatisfiable
from ongpu._model.finding import Finding
from ongpu._model.plan import Plan
from ongpu._packages.wants import Wants, chosen_framework
from ongpu._resolve.problem import Problem
from ongpu._resolve.search import fitting_alone

Resolve = Callable[[Problem, Wants], Plan]


class Compile(Protocol):
    def __call__(
        self, specs: Sequence[str], limits: Sequence[str], python: str, as_of: str | None = ...
    ) -> dict[str, str]: ...


def framework_specs(wants: Wants) -> Iterator[str]:
    """The frameworks as the ordinary index has them, which is enough to learn which versions go together."""
    for want in wants.frameworks.values():
        if not want.is_bystander and want.name in (want.framework.catalogued or want.framework.distributions):
            yield want.name + want.specifier
            yield from (name + specifier for name, specifier in want.companions.items())


def disagreements(plan: Plan, wants: Wants, resolved: dict[str, str]) -> dict[str, str]:
    """The frameworks for which uv took another version than the plan, with uv's."""
    chosen = {package.name: Version(package.version).public for package in plan.packages}
    found = {}
    for name, version in resolved.items():
        framework = chosen_framework(name)
        if (
            framework
            and framework.name in wants.frameworks
            and name in (*framework.distributions, *framework.companions)
        ):
            own = chosen.get(name) or next((chosen[one] for one in framework.distributions if one in chosen), None)
            if own != Version(version).public:
                found[name] = Version(version).public
    return found


def negotiate(
    compile_with: Compile,
    plan: Plan,
    wants: Wants,
    free: dict[str, str],
    free_python: str,
    pose: Callable[[str | None], Problem],
    resolve: Resolve,
) -> Plan:
    """Offer uv only the versions that fit, and plan again for those that it takes.

    Pinning the plan's choice instead would make uv go back to some ancient release of the other packages.
    """
    assert plan.python
    limits = list(_limits(plan, free, pose(None)))
    try:
        taken = disagreements(plan, wants, compile_with(list(framework_specs(wants)), limits, plan.python))
    except Unsatisfiable:
        taken = disagreements(plan, wants, free)
        _hold(wants, taken)
        return resolve(pose(free_python), wants)
    if not taken:
        return plan
    _hold(wants, taken)
    held = resolve(pose(plan.python), wants)
    versions = ", ".join(f"{name} {version}" for name, version in taken.items())
    held.findings.append(Finding(cause="harmless", severity="note", summary=f"The other packages need {versions}"))
    return held


def _limits(plan: Plan, resolved: dict[str, str], problem: Problem) -> Iterator[str]:
    chosen = {package.name: Version(package.version).public for package in plan.packages}
    for want in problem.wants:
        newest = next((chosen[name] for name in want.framework.distributions if name in chosen), None)
        if newest is None:
            continue
        fitting = {Version(build.version).public for build in fitting_alone(want, problem)}
        for name in (name for name in want.framework.distributions if name in resolved):
            known = {release.version for release in problem.catalog.releases(name, problem.platform)}
            unfit = (f"!={version}" for version in known - fitting if Version(version) < Version(newest))
            yield ",".join([f"{name}<={newest}", *sorted(unfit)])
        yield from (f"{name}<={chosen[name]}" for name in want.companions if name in chosen)


def _hold(wants: Wants, versions: dict[str, str]) -> None:
    for name, version in versions.items():
        framework = chosen_framework(name)
        assert framework
        if name in framework.companions:
            wants.frameworks[framework.name].companions[name] = f"<={version}"
        else:
            wants.frameworks[framework.name].specifier = f"=={version}"
