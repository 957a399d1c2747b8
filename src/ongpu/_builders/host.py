"""The machine that compiles, and what it must be brought."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ongpu._builders.nvcc import BuildHost
from ongpu._builders.origin import unpack_once
from ongpu._builders.runner import StepRunner
from ongpu._collect.snapshot import take_snapshot
from ongpu._install.conda.prefixes import make_prefix
from ongpu._install.index.client import file_sha256
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.lock import CondaPackage
from ongpu._model.plan import Request
from ongpu._model.snapshot import Compiler, Machine, Toolkit
from ongpu._model.step import Step
from ongpu._model.target import Target
from ongpu._packages.building.terms import Toolchain
from ongpu._probe.child import run_child
from ongpu._probe.facts import Tree
from ongpu._probe.toolchain import Programs, read_toolkits
from ongpu._system.archives import CUDNN
from ongpu._system.files import cache_folder, data_folder, write_atomically
from ongpu._system.progress import Progress


def find_host(request: Request, machines: Sequence[Machine], runner: StepRunner) -> BuildHost:
    """The machine that compiles: this one, but a dry run for one machine's snapshot shows the build there."""
    machine = machines[0]
    is_snapshot = not machine.is_here and machine.snapshot.system.memory.value is not None
    is_there = runner.dry_run and len(machines) == 1 and is_snapshot
    return BuildHost(
        snapshot=machine.snapshot if is_there or machine.is_here else take_snapshot(),
        is_here=not is_there,
        offline=request.sources.offline,
        toolkit=_given_toolkit(request.cuda_home) if request.cuda_home else None,
        cudnn=_given_cudnn(Path(request.cudnn), runner) if request.cudnn else None,
        compiler=None if is_there else _given_compiler(),
    )


def conda_step(toolchain: Toolchain) -> Step:
    argv = ["micromamba", "create", "--yes", "--prefix", str(toolchain.prefix), "--override-channels"]
    names = ", ".join(tool.name for tool in toolchain.tools if tool.origin == "conda-forge")
    return Step(reason=f"Get {names} from conda-forge.", argv=[*argv, "--channel", "conda-forge", *toolchain.conda])


def conda_prefix(
    toolchain: Toolchain, target: Target, offline: bool, progress: Progress
) -> tuple[Path, list[CondaPackage]]:
    """The same specs give the same packages again, so that a cached wheel stays valid and --offline works."""
    key = hashlib.sha256(repr((toolchain.conda, target.glibc, target.driver)).encode()).hexdigest()[:16]
    memo, packages = cache_folder("builds") / f"toolchain-1-{key}.json", None
    with suppress(OSError, msgspec.DecodeError):
        packages = msgspec.json.decode(memo.read_bytes(), type=list[CondaPackage])
    if packages is None:
        if offline:
            reasons = "".join(f"\n{tool.why}" for tool in toolchain.tools if tool.why)
            raise OngpuError(
                f"The build needs {', '.join(toolchain.conda)} from conda-forge, and --offline forbids that.{reasons}",
                "Run this once with a network, or name a mirror in CONDA_CHANNEL_ALIAS and drop --offline.",
            )
        packages = _solved(toolchain, target)
        write_atomically(memo, msgspec.json.encode(packages))
    return make_prefix(packages, progress, offline=offline), packages


def _solved(toolchain: Toolchain, target: Target) -> list[CondaPackage]:
    from ongpu._install.conda.forge import solve_conda

    try:
        return solve_conda(toolchain.conda, target)
    except OngpuError:
        if not toolchain.conda_otherwise:
            raise
    return solve_conda([toolchain.conda_otherwise.get(spec, spec) for spec in toolchain.conda], target)


def _given_toolkit(home: str) -> Toolkit:
    found = msgspec.convert(read_toolkits(Programs(Tree(), {"CUDA_HOME": home}))["value"], list[Toolkit])
    if toolkit := next((one for one in found if home in (one.path, *one.links) and one.has_nvcc and one.version), None):
        return toolkit
    raise InputError(f"--cuda-home: {home} has no bin/nvcc that works.", "Give a whole toolkit, or drop the option.")


def _given_cudnn(given: Path, runner: StepRunner) -> Path:
    """An archive goes among ongpu's data, since what is built with it keeps looking there."""
    if given.is_dir():
        return given
    folder = data_folder("cudnn") / file_sha256(given)[:16]
    unpack_once(given, folder, CUDNN, runner)
    header = next(folder.rglob("cudnn.h"), folder / "cudnn.h")
    return header.parent.parent if header.parent.name == "include" else header.parent


def _given_compiler() -> Compiler | None:
    path = shutil.which(os.environ.get("CXX", ""))
    first_line = run_child([path, "--version"], 10).stdout.partition("\n")[0] if path else ""
    version = re.search(r"(?:version|\)) (\d+\.\d+(?:\.\d+)?)", first_line)
    if not path or not version:
        return None
    return Compiler(name="clang++" if "clang" in first_line else "g++", path=os.path.abspath(path), version=version[1])
