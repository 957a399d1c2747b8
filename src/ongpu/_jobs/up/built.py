"""How `up` treats what `build` made, and what only `build` can make."""

from collections.abc import Sequence

from msgspec.structs import replace

from ongpu._model.coverage import describe, is_too_old, runs
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._model.plan import BuiltWheel, Plan, Request
from ongpu._model.step import Step
from ongpu._model.target import Target


def keeping_built(new: Request, old: Request) -> Request:
    """A line that a built wheel already meets, or that its framework does, leaves the lock's line for it in place."""
    if not old.built:
        return new
    from ongpu._packages.wants import name_in

    lines, built = list(new.requirements), list(new.built)
    for wheel in old.built:
        if any(name_in(line) == wheel.name and not _admits(line, wheel.version) for line in new.requirements):
            continue
        built.append(wheel)
        lines = [line for line in lines if name_in(line) != wheel.name]
        if against := wheel.built_against:
            asked = (line for line in lines if name_in(line) == against.name)
            if clash := next((line for line in asked if not _admits(line, against.version)), None):
                raise OngpuError(
                    f"{wheel.name} was built for {against.name} {against.version}, and would not load with {clash}.",
                    f"Start again with another --env and --lock: ongpu build {wheel.source} --with '{clash}'",
                )
            lines = [line for line in lines if name_in(line) != against.name]
    return replace(new, requirements=lines, built=built)


def built_findings(built: Sequence[BuiltWheel], targets: Sequence[Target]) -> list[Finding]:
    """A lock may be taken to a GPU that its built wheels have no code for."""
    return [
        Finding(
            cause="gpu-too-old" if is_too_old(wheel.code, gpu.capability) else "gpu-too-new",
            summary=f"The {wheel.name} that was built has no code for the {gpu.name}",
            evidence=[describe(wheel.code)],
            fix=[Step(reason="Build it again.", argv=["ongpu", "build", wheel.source], grade="changes-environment")],
        )
        for wheel in built
        for gpu in dict.fromkeys(gpu for target in targets for gpu in target.gpus)
        if runs(wheel.code, gpu.capability) == "no"
    ]


def refuse_unbuilt(plan: Plan) -> None:
    if plan.to_build:
        raise OngpuError(
            f"Only a build can supply {', '.join(plan.to_build)}. Nothing was changed.",
            "Run the build below, with the same --env, and then this command again.",
        )


def _admits(line: str, version: str) -> bool:
    from packaging.requirements import Requirement

    requirement = Requirement(line)
    return not requirement.url and requirement.specifier.contains(version, prereleases=True)
