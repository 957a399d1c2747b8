"""What the builds of Python packages have in common: their declared needs, and the call of their backend."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ongpu._builders.base import GB, Needs, Site, write_file
from ongpu._builders.nvcc import LIBRARIES
from ongpu._builders.source import Source
from ongpu._builders.variables import compiler_variables, joined
from ongpu._model.errors import InputError
from ongpu._model.step import Step
from ongpu._model.versions import Capability

BUILD_FILES = r"setup\.py|pyproject\.toml|CMakeLists\.txt|.*\.cmake|Makefile|meson\.build"
# Old setup.py files import these without declaring them.
_OFTEN_IMPORTED = ("numpy", "Cython", "pybind11", "packaging", "psutil")


def is_package(source: Source) -> bool:
    return not source.is_fetched or source.has("setup.py") or "build-system" in source.pyproject()


def has_cuda(source: Source) -> bool:
    return any(source.texts(r".*\.cu")) or any(re.search(r"(?i)cuda|nvcc", text) for text in source.texts(BUILD_FILES))


def declared(source: Source) -> list[Requirement]:
    """What its build asks for."""
    table, legacy = source.pyproject().get("build-system"), source.setup_argument("setup_requires")
    lines = table.get("requires", []) if isinstance(table, dict) else []
    try:
        found = [Requirement(line) for line in (*lines, *(legacy if isinstance(legacy, list | tuple) else ()))]
    except (InvalidRequirement, TypeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"A build requirement of {source.name} is malformed: {reason}.", "Correct it there.") from None
    for requirement in found:
        requirement.name = canonicalize_name(requirement.name)
    return found


def package_needs(source: Source, *, job_gb: float, programs: tuple[str, ...] = (), linked_in: str) -> Needs:
    """`programs` are also packages. `linked_in` matches the files in which to look for CUDA's libraries."""
    known, script = source.known, source.text("setup.py")
    packages = [str(one) for one in declared(source) if one.name != "torch"]
    if script or (known and "scikit-build-core" not in known.packages):
        packages += ["setuptools<82" if "pkg_resources" in script else "setuptools", "wheel"]
    packages += [name.lower() for name in _OFTEN_IMPORTED if re.search(rf"(?m)^\s*(import|from) {name}\b", script)]
    packages += [*(known.packages if known else ()), *(name for name in programs if not shutil.which(name))]
    pattern = rf"""(?:CUDA::|-l|["']|include *[<"])({"|".join(LIBRARIES)})(?:_v2|Dn|Lt|_kernel|_static)?\b"""
    linked = (
        known.libraries if known else {one for text in source.texts(linked_in) for one in re.findall(pattern, text)}
    )
    return Needs(
        job_memory=int(((known and known.job_gb) or job_gb) * GB),
        packages=tuple(dict.fromkeys(packages)),
        libraries=tuple(sorted(linked)),
        oldest_capability=known.oldest_capability if known else None,
        oldest_cuda=known.oldest_cuda if known else None,
    )


def added_targets(site: Site, *, by_default: bool) -> dict[str, str]:
    """nvcc's own variable adds the GPUs that the source's flags leave out. `by_default` is for a source with none."""
    spelled = re.findall(r"(?:compute|sm)_(\d{2,3})", site.source.text("setup.py", "Makefile"))
    named = [Capability(*divmod(int(number), 10)) for number in spelled]
    lacking = [
        number
        for number, gpu in zip(site.numbers, map(Capability.parse, site.capabilities), strict=True)
        if not any(one.major == gpu.major and one <= gpu for one in named)
    ]
    if site.source.known or not lacking or not (named or by_default):
        return {}
    return {
        "NVCC_APPEND_FLAGS": joined("NVCC_APPEND_FLAGS", [f"-gencode=arch=compute_{n},code=sm_{n}" for n in lacking])
    }


def wheel_steps(site: Site, own: Mapping[str, str]) -> Iterator[Step]:
    """`own` holds the variables of the build system."""
    source, settings, jobs = site.source, site.folder / "setup.cfg", site.resources.jobs
    generations = ";".join(dict.fromkeys(f"{number[:-1]}0" for number in site.numbers))
    of_package = source.known.variables if source.known else {}
    env = {
        **compiler_variables(site),
        **{name: os.environ.get(name) or value.format(generations=generations) for name, value in of_package.items()},
        **own,
        "MAX_JOBS": str(jobs),
        "MAKEFLAGS": f"-j{jobs}",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(jobs),
    }
    if site.is_users_checkout:
        env["PYTHONDONTWRITEBYTECODE"] = "1"
    if any(package.startswith("setuptools") for package in site.needs.packages):
        env["DIST_EXTRA_CONFIG"] = str(settings)
        folder = str(site.folder).replace("%", "%%")
        lines = ["[build]", f"build_base = {folder}/setuptools", "[build_ext]", "force = 1"]
        if site.is_users_checkout and not source.has("PKG-INFO"):  # A release's own .egg-info lists its data files.
            lines += ["[egg_info]", f"egg_base = {folder}"]
        reason = "Have setuptools compile outside the source, and take nothing of an earlier build on trust."
        yield write_file(reason, settings, lines)
    if source.is_fetched:
        argv = ["uv", "build", "--wheel", "--no-config", "--no-build-isolation", "--python", site.interpreter]
        argv += ["--no-create-gitignore", "--out-dir", str(site.dist), str(source.folder)]
    else:
        argv = [site.interpreter, "-m", "pip", "wheel", "--verbose", "--no-deps", "--no-build-isolation"]
        argv += ["--no-cache-dir", "--no-binary", source.name, "--wheel-dir", str(site.dist), source.requirement]
    yield Step(reason=f"{'Compile' if source.is_fetched else 'Fetch and compile'} {source.name}.", argv=argv, env=env)
