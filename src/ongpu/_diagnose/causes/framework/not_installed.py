from msgspec.structs import replace

from ongpu._diagnose.causes import Cause, Facts, Finding, Step
from ongpu._diagnose.package_fix import cpu_build, fitting_build, pip_install
from ongpu._packages.registry import frameworks
from ongpu._packages.signs import likely

CAUSE = Cause(
    __name__,
    title="The framework is not installed",
    explanation="""\
The environment that was looked at does not have this framework. Often it is installed in another one: ongpu takes
the active environment, then the project's .venv, and --python names any other.""",
)


def not_installed(name: str, facts: Facts) -> Finding:
    assert facts.environment
    summary = f"{name} is not installed in {facts.environment.prefix}"
    evidence = [f"{facts.environment.executable} finds none on its path"]
    return replace(CAUSE.found(facts.about(framework=name), summary, evidence), frameworks=[name])


def fix(facts: Facts) -> list[Step]:
    framework = frameworks().get(facts.framework or "")
    if framework and not framework.builds:
        return pip_install(facts, "Install it.", [framework.proven_with or framework.name])
    has_no_gpu = facts.target and not facts.target.gpus and not facts.has_usable_gpu
    return cpu_build(facts) if has_no_gpu and framework and not framework.gpu_only else fitting_build(facts)


SIGNS = (
    likely(
        "This Python has no {framework}.", r"No module named ['\"](?P<framework><FRAMEWORK>)['\"]", severity="warning"
    ),
)
