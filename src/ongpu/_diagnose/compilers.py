"""Who compiles in this environment, and with what. Where nothing compiles, a toolkit does not matter."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ongpu._diagnose.case import Case
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.steps import by_hand, is_plain_path
from ongpu._model.finding import Finding, Severity
from ongpu._model.installation import Installation, Tool
from ongpu._model.snapshot import InstalledToolkit
from ongpu._model.step import Step
from ongpu._packages.compilers import compiles
from ongpu._packages.quirks import ExtensionBuilds, quirks_of


class NvccUse(NamedTuple):
    """A package that runs nvcc in this environment."""

    installation: Installation
    toolkit: InstalledToolkit | None  # The one whose nvcc it finds.
    reason: str
    severity: Severity  # Of a fault in that nvcc.
    extensions: ExtensionBuilds | None = None  # When it runs nvcc only to build those.


def installations(case: Case) -> list[Installation]:
    """The packages that may compile here. None for a described machine, whose compilers are not known."""
    environment = case.snapshot.environment.value
    return environment.installations if environment and not case.is_described else []


def concerning(installation: Installation, finding: Finding) -> Finding:
    return replace(finding, frameworks=[installation.name])


def missing_tools(case: Case, *names: str) -> Iterator[tuple[Installation, Tool, Severity]]:
    for installation in installations(case):
        for tool in installation.tools:
            if tool.name in names and tool.path is None:
                yield installation, tool, _severity(tool)


def nvcc_uses(case: Case) -> Iterator[NvccUse]:
    cudas = {installation.name: installation.cuda for installation in installations(case)}
    for installation in installations(case):
        builds = quirks_of(installation.name).extension_builds
        if tool := next((tool for tool in installation.tools if tool.name == "nvcc"), None):
            folder = posixpath.dirname(posixpath.dirname(tool.path or ""))
            toolkit = InstalledToolkit(path=folder, version=tool.version, has_nvcc=True) if tool.path else None
            words = f"{installation.name} compiles {'its extensions' if builds else 'its kernels'} with nvcc"
            user = replace(installation, cuda=cudas.get(installation.runs_on or "") or installation.cuda)
            yield NvccUse(user, toolkit, words, _severity(tool), builds)
            continue
        if builds and installation.has_gpu_code and (reason := _shows_extension_builds(case, installation, builds)):
            yield NvccUse(installation, _usual_toolkit(case), reason, "warning", builds)


def toolkits(case: Case) -> list[InstalledToolkit]:
    return [toolkit for toolkit in case.snapshot.toolkits.value or [] if toolkit.has_nvcc]


def supply_first(case: Case, name: str, finding: Finding) -> Finding:
    """Put first the fix that needs no root, for a package whose compilers `up` supplies."""
    environment = case.snapshot.environment.value
    if not (compiles(name) and environment and environment.kind != "system" and case.facts.os in ("linux", "wsl")):
        return finding
    argv = ["ongpu", "up", name, "--env", environment.prefix]
    step = Step(reason="Have it supplied, without root.", argv=argv, grade="changes-environment")
    others = [replace(other, reason=f"Or: {other.reason}", manual=True) for other in finding.fix]
    return replace(finding, fix=[step, *others])


def use_toolkit(facts: Facts, otherwise: str) -> list[Step]:
    """Switch to the toolkit in `facts.file`, if there is one."""
    if not facts.file:
        return [by_hand(f"{otherwise} Set CUDA_HOME to its folder, and put its bin first on PATH.")]
    entries = [f"{facts.file}/bin", *filter(None, facts.variables.get("PATH", "").split(":"))]
    if len(entries) == 1 or not all(map(is_plain_path, entries)):
        return [by_hand(f"Set CUDA_HOME to {facts.file}, and put its bin first on PATH.")]
    env = {"CUDA_HOME": facts.file, "PATH": ":".join(dict.fromkeys(entries))}
    return [Step(reason=f"Use the toolkit in {facts.file}.", env=env)]


def _severity(tool: Tool) -> Severity:
    return "warning" if tool.need == "some" else "error"


def _shows_extension_builds(case: Case, framework: Installation, builds: ExtensionBuilds) -> str | None:
    environment = case.snapshot.environment.value
    for builder in builds.builders:
        if environment and environment.find(builder):
            return f"{builder} compiles {framework.name} extensions when they are first used"
    for cache in framework.caches:
        if cache.entries and builds.cache_word in cache.path:
            return f"{cache.path} shows that {framework.name} extensions are compiled here"
    return None


def _usual_toolkit(case: Case) -> InstalledToolkit | None:
    """The toolkit that a build takes: CUDA_HOME or CUDA_PATH, then the nvcc on PATH, then /usr/local/cuda."""
    variables, known = case.snapshot.variables, toolkits(case)
    home = variables.get("CUDA_HOME") or variables.get("CUDA_PATH")
    if not home and (on_path := next((toolkit for toolkit in known if toolkit.on_path), None)):
        return on_path
    home = posixpath.normpath(home or "/usr/local/cuda")
    return next((toolkit for toolkit in known if home in (toolkit.path, *toolkit.links)), None)
