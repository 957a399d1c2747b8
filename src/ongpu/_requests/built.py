"""Keep what `build` made in a request, and refuse what only `build` can make."""

from msgspec.structs import replace

from ongpu._model.errors import OngpuError
from ongpu._model.plan import Plan, Request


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
