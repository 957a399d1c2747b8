"""A plan: the verdict, the packages, and why nothing newer was taken."""

import shlex
from collections.abc import Iterator

from ongpu._model.plan import HeldBack, Plan
from ongpu._model.target import Target, machine_count
from ongpu._render.findings import finding_lines, step_lines
from ongpu._render.terminal import GOOD, Line, styled, table
from ongpu._system.node_names import folded
from ongpu._system.words import version_span

_MOST_TARGETS = 3
_MOST_REASONS = 8


def plan_and_step_lines(plan: Plan, *, all_steps: bool = False) -> Iterator[Line]:
    yield from plan_lines(plan)
    if all_steps:
        yield from step_lines(plan.steps, "Steps")
    else:
        yield from step_lines([step for step in plan.steps if step.manual], "By hand")


def plan_lines(plan: Plan) -> Iterator[Line]:
    if plan.fits:
        yield [GOOD, styled(_verdict(plan), "bold")]
        yield from _package_lines(plan)
    yield from _holder_lines(plan.held_back if plan.fits else [])
    yield from finding_lines(plan.findings)
    yield from _holder_lines([] if plan.fits else plan.held_back)
    if plan.packages and not plan.fits:
        yield "Once that is mended, this fits:"
        yield from _package_lines(plan)
    offered_as_fix = [step.argv for finding in plan.findings for step in finding.fix]
    others = [alternative for alternative in plan.alternatives if alternative.argv not in offered_as_fix]
    if others:
        yield styled("Also possible", "bold")
    for alternative in others:
        yield f"  {alternative.summary}"
        yield ["    ", styled(shlex.join(alternative.argv), "command")]


def _verdict(plan: Plan) -> str:
    chosen = [f"{package.name} {package.version}" for package in plan.packages if _is_main(package.name, plan)]
    if not chosen:
        return f"No build needs choosing; the packages go on Python {plan.python}"
    subject = f"{' and '.join(chosen)} {'fits' if len(chosen) == 1 else 'fit'}"
    if plan.device == "cpu":
        return f"{subject}, on the CPU only (Python {plan.python})"
    stack = f"Python {plan.python}" + (f", CUDA {plan.cuda}" if plan.cuda else "")
    if (count := machine_count(plan.targets)) > min(_MOST_TARGETS, len(plan.targets)):
        return f"{subject} all {count} machines ({stack})"
    return f"{subject} {' and '.join(map(_target, plan.targets))} ({stack})"


def _is_main(name: str, plan: Plan) -> bool:
    """Whether a distribution stands for its framework, as NAME-gpu does and NAME-cuda12-plugin does not."""
    return name in plan.frameworks or (name.rpartition("-")[0] in plan.frameworks)


def _target(target: Target) -> str:
    gpus = " and ".join(gpu.name for gpu in target.gpus)
    return f"the {gpus}" + (f" on driver {target.driver}" if target.driver else "")


def _package_lines(plan: Plan) -> Iterator[Line]:
    origin = styled("from its makers' own index", "dim")
    rows = [[package.name, package.version, origin if package.index else ""] for package in plan.packages]
    yield from table(rows, "    ")
    for name, value in plan.settings.items():
        yield f"    {name}={value} is set inside the environment"
    if plan.passed_over:
        yield styled("  Passed over", "dim")
    for row in plan.passed_over[:_MOST_REASONS]:
        yield f"    {row.framework} {version_span(row.versions)} {row.reason}"
    if len(plan.passed_over) > _MOST_REASONS:
        yield styled(f"    and {len(plan.passed_over) - _MOST_REASONS} more reasons, which --json lists", "dim")


def _holder_lines(rows: list[HeldBack]) -> Iterator[Line]:
    if rows:
        yield styled("  Held back by", "dim")
    for row in rows[:_MOST_REASONS]:
        limit = f"{row.framework} {row.newest} at most" if row.newest else f"no {row.framework} that was asked for"
        yield ["    ", styled(folded(row.nodes), "bold"), f": {limit}, as {row.wanted} {row.reason}"]
    if len(rows) > _MOST_REASONS:
        others = folded(name for row in rows[_MOST_REASONS:] for name in row.nodes)
        yield styled(f"    and {others}, whose reasons --json lists", "dim")
