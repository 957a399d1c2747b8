"""Distributions that bring compiled GPU code of their own, such as torchvision, flash-attn or bitsandbytes."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from ongpu._collect.installations import packages
from ongpu._collect.installations.frameworks import FrameworkReading
from ongpu._collect.installations.survey import Survey, is_of_the_stack, plain
from ongpu._model.environment import Distribution
from ongpu._model.installation import Installation
from ongpu._model.versions import version_key
from ongpu._packages.layout import PATHFINDER
from ongpu._packages.registry import framework_of
from ongpu._probe.site_contents import needed_by
from ongpu._probe.start_up import is_cuda_library

_TORCH_LIBRARIES = ("libtorch", "libc10")


def read_extensions(survey: Survey, frameworks: Mapping[str, FrameworkReading]) -> Iterator[Installation]:
    providers = {one.installation.package.name for one in frameworks.values()}
    for distribution in survey.environment.distributions:
        name = distribution.name
        owner = framework_of(name)
        is_companion = owner is not None and name in owner.companions
        if name in providers or (is_of_the_stack(name) and not is_companion):
            continue
        files = survey.contents.gpu_libraries(plain(distribution))
        if (files or is_companion) and survey.environment.find(name) is distribution:
            yield _read(distribution, files, survey, frameworks.get("torch"))


def _read(distribution: Distribution, files: list[str], survey: Survey, torch: FrameworkReading | None) -> Installation:
    environment = survey.environment
    needed = [name for file in files for name in needed_by(file)]
    requires_torch = any(re.match(r"torch\b(?![-_.])", line) for line in distribution.requires)
    is_linked = any(name.startswith(_TORCH_LIBRARIES) for name in needed)
    on_torch = is_linked or requires_torch or not files
    files = _chosen(files, torch.installation.cuda if torch else None)
    others = (one for one in environment.distributions if one.name == distribution.name and one is not distribution)
    found = Installation(
        name=distribution.name,
        kind="extension",
        package=packages.package_of(distribution),
        location=os.path.dirname(files[0]) if files else distribution.site,
        shadows=[packages.package_of(one) for one in others],
        runs_on="torch" if on_torch else None,
        has_gpu_code=bool(files),
        build_evidence=f"{os.path.basename(files[0]) if files else 'none of its libraries'} is linked to CUDA",
        cuda=packages.package_of(distribution).cuda or _linked_cuda(files),
        wrong_python=packages.wrong_python(distribution, environment),
        unmet=list(packages.unmet(distribution.name, distribution.requires, environment)),
    )
    found.package.cuda = found.cuda
    if process := survey.start(found):
        process.play(torch.loads if torch and on_torch else [])
        # It may load its own libraries in any order. One that stands alone commonly finds NVIDIA's wheels by itself.
        folders = sorted({os.path.dirname(path) for path in survey.contents.libraries(plain(distribution))})
        folders += [] if is_linked else survey.find(*PATHFINDER)
        load = {"need": "import" if is_linked else "some", "then": folders, "found_by": f"preloaded by {found.name}"}
        survey.play(process, [{**load, "target": file} for file in files], found)
    for library in found.libraries:
        # One of several optional back ends, such as those for each FFmpeg, may lack what it is for.
        if library.path is None and not is_cuda_library(library.name) and not library.name.startswith(_TORCH_LIBRARIES):
            library.need = "some"
    return found


def _chosen(files: Sequence[str], cuda: str | None) -> list[str]:
    """Of builds for several CUDA releases, as in libbitsandbytes_cuda126.so, only the one nearest torch's is loaded."""
    named = ((file, re.search(r"cuda(1[0-9])([0-9])(?![0-9])", os.path.basename(file))) for file in files)
    releases = {file: (int(match[1]), int(match[2])) for file, match in named if match}
    if not releases:
        return list(files)
    wanted = version_key(cuda or "99")
    nearest = max(releases.values(), key=lambda one: (one[:1] == wanted[:1], one <= wanted, one))
    return [file for file in files if releases.get(file, nearest) == nearest]


def _linked_cuda(files: Sequence[str]) -> str | None:
    """CUDA 11's runtime is numbered 11.0 throughout, so from there on only the major shows."""
    names = (re.fullmatch(r"libcudart.*\.so\.([0-9.]+)", name) for file in files for name in needed_by(file))
    version = next((version_key(match[1]) for match in names if match), ())
    return ".".join(map(str, version[:1] if version >= (11,) else version[:2])) or None
