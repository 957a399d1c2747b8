"""An inherited framework may get its CUDA from a toolkit, as on clusters and in images. Then it lacks no wheel."""

from msgspec.structs import replace

from ongpu._fit.installed import installed_code
from ongpu._fit.judge import judge
from ongpu._install.environment.changes import same_version
from ongpu._model.environment import Environment
from ongpu._model.installation import Installation
from ongpu._model.plan import Plan
from ongpu._packages.nvidia import wheel_major
from ongpu._packages.registry import frameworks
from ongpu._packages.spellings import name_in
from ongpu._probe.cuda_libraries import is_cuda_library


def without_needless_wheels(plan: Plan, base: Environment) -> Plan:
    """Drop NVIDIA's wheels if `base` works without. Its installations were read with none of this shell's variables."""
    found = {installed.name: installed for installed in base.installations}
    on_cuda = [name for name in plan.frameworks if name in frameworks() and not frameworks()[name].runs_on]
    if not on_cuda or not all(name in found and _is_whole(found[name], plan) for name in on_cuda):
        return plan

    def is_needed(name: str) -> bool:
        return wheel_major(name) is None or base.find(name) is not None

    return replace(
        plan,
        packages=[package for package in plan.packages if is_needed(package.name)],
        requirements=[line for line in plan.requirements if is_needed(name_in(line))],
    )


def _is_whole(found: Installation, plan: Plan) -> bool:
    planned = {package.name: package.version for package in plan.packages}
    libraries = [library for library in found.libraries if is_cuda_library(library.name) and not library.is_the_drivers]
    return (
        bool(found.has_gpu_code and not found.unknown)
        and same_version(found.version, planned.get(found.package.name))
        and not any(library.fault for library in libraries)
        and all(tool.path for tool in found.tools)
        and not any(judge(installed_code(found), target).gaps for target in plan.targets)
    )
