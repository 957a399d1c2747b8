"""The variables through which a build finds its toolchain."""

import os
import re
import shlex
from collections.abc import Iterable

from ongpu._packages.building.source import SourceTree
from ongpu._packages.building.terms import BuildContext, Needs

_SETTINGS = r"(C|CXX|CPP|LD|CUDA)FLAGS|NVCC_\w*FLAGS|CMAKE_ARGS|CPATH|SKBUILD_\w+"
_IMMATERIAL = ("MAX_JOBS", "PATH", "HOME", "PWD", "NVCC_THREADS", "CMAKE_BUILD_PARALLEL_LEVEL", "MAKEFLAGS")


def users_settings(source: SourceTree, needs: Needs) -> dict[str, str]:
    """The user's variables that change what is compiled. Any that setup.py reads counts."""
    read = re.findall(r"""(?:environ\.get\(|environ\[|getenv\()\s*["'](\w+)""", source.text("setup.py"))
    settings = {}
    for name, value in sorted(os.environ.items()):
        is_setting = name in read or re.fullmatch(_SETTINGS, name) or re.fullmatch(needs.settings, name)
        if is_setting and name not in _IMMATERIAL:
            settings[name] = value
    return settings


def joined(name: str, first: Iterable[object], separator: str = " ") -> str:
    """A value for the variable: `first`, and then the user's own."""
    return separator.join(filter(None, [*map(str, first), os.environ.get(name)]))


def compiler_variables(context: BuildContext) -> dict[str, str]:
    toolchain, home = context.toolchain, str(context.toolchain.cuda_home)
    # A framework loads its own CUDA first. Anything else must be able to find the one that it was linked with.
    options = ["-L"] if context.needs.framework else ["-L", "-Wl,-rpath,"]
    linking = [shlex.quote(f"{option}{folder}") for folder in toolchain.library_folders for option in options]
    variables = {
        "PATH": context.search_path,
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAHOME"), home),
        "CC": toolchain.cc,
        "CXX": toolchain.cxx,
        "NVCC_PREPEND_FLAGS": joined("NVCC_PREPEND_FLAGS", ["-ccbin", toolchain.cxx]),
        "CPATH": joined("CPATH", toolchain.include_folders, os.pathsep),
        "LDFLAGS": joined("LDFLAGS", linking),
    }
    return {name: value for name, value in variables.items() if value}
