"""Where only a build from source fits, and the command for it."""

from collections.abc import Collection, Sequence

from packaging.specifiers import SpecifierSet

from ongpu._catalog.sources import TORCH_EXTENSION, extensions, tensorflow_release_for
from ongpu._model.finding import Finding
from ongpu._model.plan import Alternative, Plan
from ongpu._model.step import Step
from ongpu._model.versions import Capability
from ongpu._packages.wants import Wants, name_in
from ongpu._resolve.alternatives import target_flags
from ongpu._resolve.problem import Problem


def set_aside(wants: Wants, at_hand: Collection[str]) -> list[str]:
    """Take out the packages that have no wheel: an installer would compile them blindly, or for the CPU alone."""
    lines = [line for line in wants.others if name_in(line) in extensions().keys() - at_hand and "@" not in line]
    wants.others = [line for line in wants.others if line not in lines]
    if any(extensions()[name_in(line)].system == TORCH_EXTENSION for line in lines) and "torch" not in wants.given:
        wants.want("torch")
    return lines


def point_to_build(plan: Plan, lines: Sequence[str], problem: Problem, wants: Wants) -> None:
    """`lines` are those that were set aside."""
    flags = target_flags(problem)
    capabilities = tuple(dict.fromkeys(gpu.capability for target in problem.targets for gpu in target.gpus))
    tensorflow = wants.frameworks.get("tensorflow")
    release = tensorflow and tensorflow_release_for(SpecifierSet(tensorflow.specifier), capabilities)
    argv = ["ongpu", "build", f"tensorflow=={release}", *flags]
    if plan.is_of_source_build and "wheel" not in problem.given:
        step = Step(reason="This builds it, and says what to get first.", argv=argv, grade="changes-environment")
        next(finding for finding in plan.findings if finding.cause == "gpu-too-old").fix.append(step)
    elif release and not plan.fits and plan.findings[0].cause in ("gpu-too-old", "gpu-too-new"):
        plan.alternatives.append(Alternative(summary=f"tensorflow {release}, built from source", argv=argv))
    for line in lines if plan.fits else ():
        row = extensions()[name_in(line)]
        oldest = min(capabilities, key=Capability.parse)
        if row.oldest_capability and Capability.parse(oldest) < Capability.parse(row.oldest_capability):
            summary = f"{row.name} needs capability {row.oldest_capability}, and the GPU is {oldest}"
            plan.findings.insert(0, Finding(cause="gpu-too-old", summary=summary))
            plan.fits = False
            continue
        torch = [one for one in plan.packages if one.name == "torch" and row.system == TORCH_EXTENSION]
        argv = ["ongpu", "build", line.partition(";")[0].strip(), *(f"--with=torch=={one.version}" for one in torch)]
        step = Step(reason=f"Build {row.name} for the GPU.", argv=[*argv, *flags], grade="changes-environment")
        summary = f"{row.name} has no wheel, so it must be built from source"
        plan.findings.append(Finding(cause="not-installed", severity="warning", summary=summary, fix=[step]))
        plan.steps.append(step)
        plan.to_build.append(line)
