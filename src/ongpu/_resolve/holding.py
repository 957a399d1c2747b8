"""Which of several machines keep the rest from a newer build, or from any."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from ongpu._model.plan import HeldBack
from ongpu._model.target import Target, machine_count
from ongpu._packages.builds import Build
from ongpu._packages.wants import Want
from ongpu._resolve.problem import Misfit, Problem, Stack
from ongpu._resolve.reasons import build_label
from ongpu._resolve.search import fitting_alone, offered
from ongpu._resolve.stack import assemble
from ongpu._system.node_names import in_order


def held_back(stack: Stack | None, problem: Problem) -> list[HeldBack]:
    """For each framework, the machines that hold it furthest back come first."""
    if len(problem.targets) < 2:
        return []
    chosen = stack.builds if stack else [next(fitting_alone(want, problem), None) for want in problem.wants]
    return [row for want, build in zip(problem.wants, chosen, strict=True) for row in _holders(want, build, problem)]


def _holders(want: Want, chosen: Build | None, problem: Problem) -> list[HeldBack]:
    if chosen and want.has(chosen):  # It stays because it is installed.
        return []
    builds = list(offered(want, problem))
    places = {build.packages: place for place, build in enumerate(builds)}
    goal = _goal(list(takewhile(lambda build: build != chosen, builds)), problem, is_for_most=chosen is None)
    if goal is None:
        return []
    alike: dict[tuple[int, str, str], list[str]] = {}
    for target, misfit in _misfits(goal, problem):
        best = next(fitting_alone(want, _alone(target, problem)), None)
        place = places.get(best.packages, len(builds)) if best else len(builds)
        alike.setdefault((place, misfit.cause, misfit.reason), []).extend(target.names)
    return [
        HeldBack(
            framework=want.name,
            nodes=sorted(nodes, key=in_order),
            wanted=build_label(goal),
            newest=build_label(builds[place]) if place < len(builds) else None,
            cause=cause,
            reason=reason,
        )
        for (place, cause, reason), nodes in sorted(alike.items(), reverse=True)
    ]


def _goal(builds: Sequence[Build], problem: Problem, *, is_for_most: bool) -> Build | None:
    """The newest that fits some machine. Where none fits them all, the newest that fits the most."""

    def served(build: Build) -> int:
        return machine_count(problem.targets) - machine_count(target for target, _ in _misfits(build, problem))

    return next(filter(served, sorted(builds, key=served, reverse=True) if is_for_most else builds), None)


def _misfits(build: Build, problem: Problem) -> Iterator[tuple[Target, Misfit]]:
    verdicts = ((target, assemble([build], _alone(target, problem))) for target in problem.targets)
    return ((target, verdict) for target, verdict in verdicts if isinstance(verdict, Misfit))


def _alone(target: Target, problem: Problem) -> Problem:
    return replace(problem, targets=(target,))
