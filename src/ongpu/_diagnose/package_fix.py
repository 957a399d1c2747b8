"""Steps that change what is installed in an environment, or where it looks for libraries."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ongpu._diagnose.facts import Facts
from ongpu._diagnose.steps import by_hand, is_plain_path, is_plain_word
from ongpu._model.environment import Environment
from ongpu._model.step import Step
from ongpu._model.versions import minor_version, version_key
from ongpu._packages.quirks import quirks_of
from ongpu._packages.registry import framework_of

if TYPE_CHECKING:
    from ongpu._model.plan import Plan

_OLDEST_FOR_UP = (3, 6)
_REQUIREMENT = r"[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?([<>=!~][\w.*+,<>=!~]*)?"


def fitting_build(facts: Facts) -> list[Step]:
    """Put in the build of `facts.framework` that suits the GPU, the driver and the environment's Python."""
    owner = framework_of(facts.framework or "")  # A companion moves with its framework.
    facts = facts.about(framework=owner.name) if owner else facts
    name, environment = facts.framework, facts.environment
    if name is None:
        return [
            by_hand("Run `ongpu up` with the framework's name. It installs the build that fits the GPU and driver.")
        ]
    if owner is None or owner.builds is None:
        return [by_hand(f"Install a build of {name} for this GPU, this CUDA and this Python, or build it from source.")]
    if environment is None or not (facts.target and facts.target.gpus):
        return [_up(facts, "Install the build that fits this machine.", _folder_for_up(environment))]
    if plan := _plan(facts, name, minor_version(environment.python)):
        if _is_installed_and_doubtful(plan, environment):
            return [prove(facts, "No published build has code for this GPU. Let a computation decide.")]
        reason = f"Install {_headline(plan)}, the newest build that fits."
        return [_up(facts, reason, environment.prefix)] if _up_takes(environment) else _with_pip(facts, reason, plan)
    if plan := _plan(facts, name, None):
        reason = f"No build for Python {minor_version(environment.python)} fits. Make a new environment with "
        return [_up(facts, f"{reason}{_headline(plan)} on Python {plan.python}.", f".venv-{name}")]
    argv = ["ongpu", "plan", name, *_target_flags(facts)]
    return [Step(reason="No published build that ongpu knows fits. See why, and what is left.", argv=argv, manual=True)]


def cpu_build(facts: Facts) -> list[Step]:
    """Install the framework for the CPU, on a machine that has no GPU to wait for."""
    step = _up(facts, "", _folder_for_up(facts.environment))
    return [Step(reason="Install it for the CPU.", argv=[*step.argv, "--or-cpu"], grade=step.grade)]


def prove(facts: Facts, reason: str) -> Step:
    python = ["--python", facts.environment.executable] if facts.environment else []
    return Step(reason=reason, argv=["ongpu", "verify", *filter(None, [facts.framework]), *python], manual=True)


def pip_install(facts: Facts, reason: str, requirements: Sequence[str], *options: str) -> list[Step]:
    if not requirements or not all(re.fullmatch(_REQUIREMENT, line, re.ASCII) for line in requirements):
        return [by_hand(reason)]
    return [_pip(facts, reason, "install", *options, *requirements)]


def pip_uninstall(facts: Facts, reason: str, names: Sequence[str]) -> list[Step]:
    if not names or not all(map(is_plain_word, names)):
        return [by_hand(reason)]
    no_questions = ["-y"] if _has_pip(facts.environment) else []
    return [_pip(facts, reason, "uninstall", *no_questions, *names)]


def reinstall(facts: Facts, reason: str) -> list[Step]:
    """Install `facts.requirements` again, and nothing else. A variant such as +cu126 may have its own index."""
    options = ["--force-reinstall", "--no-deps", "--no-cache-dir"]
    variants = set(filter(None, map(_variant_on_own_index, facts.requirements)))
    if len(variants) == 1:
        from ongpu._install.index.settings import vendor_index_url

        options += _index_option(vendor_index_url(variants.pop()))
    return pip_install(facts, reason, facts.requirements, *options)


def _variant_on_own_index(pin: str) -> str | None:
    match = re.fullmatch(r"([\w.-]+)==.*\+(cu[0-9]+)", pin)
    owner = framework_of(match[1]) if match else None
    return match[2] if match and owner and quirks_of(owner.name).has_own_index else None


def pins(environment: Environment, names: Sequence[str | None]) -> tuple[str, ...]:
    """The installed version of each of these distributions."""
    found = (environment.find(name) for name in dict.fromkeys(names) if name)
    return tuple(f"{package.name}=={package.version}" for package in found if package)


def put_on_path(facts: Facts, variable: str = "LD_LIBRARY_PATH") -> list[Step]:
    """Add `facts.folders` at the end, where they can shadow nothing."""
    reason = f"Add {' and '.join(facts.folders)} to {variable}, here and in your profile or job script."
    entries = [entry for entry in [*facts.variables.get(variable, "").split(":"), *facts.folders] if entry]
    if not all(map(is_plain_path, entries)):
        return [by_hand(reason)]
    return [Step(reason=reason, env={variable: ":".join(dict.fromkeys(entries))})]


def _up_takes(environment: Environment) -> bool:
    return environment.kind != "system" and version_key(environment.python) >= _OLDEST_FOR_UP


def _folder_for_up(environment: Environment | None) -> str | None:
    return environment.prefix if environment and _up_takes(environment) else None


def _up(facts: Facts, reason: str, folder: str | None) -> Step:
    argv = ["ongpu", "up", facts.framework or "", *(["--env", folder] if folder else []), *_target_flags(facts)]
    if not facts.has_usable_gpu:
        reason = f"Once a GPU works: {reason}"
    return Step(reason=reason, argv=argv, grade="changes-environment", manual=not facts.has_usable_gpu)


def _target_flags(facts: Facts) -> list[str]:
    flags = ["--machine", facts.machine_file] if facts.machine_file else []
    if not (facts.is_described and facts.target):
        return flags
    if not flags:
        for gpu in facts.target.gpus:
            flags += ["--gpu", gpu.capability]
    if facts.driver and is_plain_word(facts.driver):
        flags += ["--driver", facts.driver]
    if facts.os != "linux":
        flags += ["--os", facts.os]
    return flags


def _plan(facts: Facts, name: str, python: str | None) -> "Plan | None":
    """What `up` would choose from the catalog. The planner is loaded only when something needs mending."""
    from ongpu._catalog.releases import Releases
    from ongpu._install.index.settings import vendor_index_url
    from ongpu._packages.wants import Wants
    from ongpu._resolve.outcome import plan_for
    from ongpu._resolve.problem import Problem
    from ongpu._resolve.search import solve

    assert facts.target
    assert facts.environment
    wants = Wants()
    want = wants.want(name)
    want.companions = {companion: "" for companion in want.framework.companions if facts.environment.find(companion)}
    problem = Problem(
        wants=tuple(wants.frameworks.values()),
        targets=(facts.target,),
        catalog=Releases(),
        python=python,
        own_python=minor_version(facts.environment.python),
        vendor_index_url=vendor_index_url("{}"),
    )
    stack = solve(problem)
    return plan_for(stack, problem, wants) if stack else None


def _is_installed_and_doubtful(plan: "Plan", environment: Environment) -> bool:
    """Whether the best build is the installed one, and reaches the GPU only by JIT. Then `up` would change nothing."""
    is_doubtful = any(finding.cause == "jit-only" and finding.severity != "note" for finding in plan.findings)
    return is_doubtful and all(
        pins(environment, [package.name]) == (f"{package.name}=={package.version}",) for package in plan.packages
    )


def _headline(plan: "Plan") -> str:
    return f"{plan.packages[0].name} {plan.packages[0].version}" + (f" for CUDA {plan.cuda}" if plan.cuda else "")


def _with_pip(facts: Facts, reason: str, plan: "Plan") -> list[Step]:
    """Carry out the plan with pip, in an environment that `up` leaves alone."""
    in_the_way = [name for name in plan.excludes if facts.environment and facts.environment.find(name)]
    steps = pip_uninstall(facts, "Remove what owns the same files.", in_the_way) if in_the_way else []
    for index in dict.fromkeys(package.index for package in plan.packages if package.index):
        builds = [f"{package.name}=={package.version}" for package in plan.packages if package.index == index]
        steps += pip_install(facts, "Take these from their makers' index.", builds, "--no-deps", *_index_option(index))
    return steps + pip_install(facts, reason, plan.requirements)


def _index_option(url: str) -> list[str]:
    from ongpu._install.index.urls import without_credentials

    return ["--index-url", without_credentials(url)]


def _has_pip(environment: Environment | None) -> bool:
    """Whether to install with pip. A venv without it was most likely made by uv."""
    return environment is None or environment.kind != "venv" or environment.find("pip") is not None


def _pip(facts: Facts, reason: str, verb: str, *words: str) -> Step:
    python = facts.environment.executable if facts.environment else "python"
    start = [python, "-m", "pip", verb] if _has_pip(facts.environment) else ["uv", "pip", verb, "--python", python]
    return Step(reason=reason, argv=[*start, *words], grade="changes-environment")
