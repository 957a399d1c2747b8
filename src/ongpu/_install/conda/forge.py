"""Packages from conda-forge, with no conda and no root."""

import os
import platform
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ongpu._catalog import cuda
from ongpu._install.index.urls import without_credentials
from ongpu._model.errors import OngpuError
from ongpu._model.lock import CondaPackage
from ongpu._model.target import Target
from ongpu._system.files import cache_folder
from ongpu._system.progress import Bar, progress_bar

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_Result = TypeVar("_Result")
_CHECK_NETWORK = "Check the network, or name a mirror of conda-forge in CONDA_CHANNEL_ALIAS."
_NO_LIMIT = "99"  # For a version that is not known: the plan has already judged what it could.


def solve_conda(specs: Sequence[str], target: Target | None, keep: Sequence[CondaPackage] = ()) -> list[CondaPackage]:
    """Choose packages for the target's driver and glibc, not this machine's. Those in `keep` stay where they can."""
    with progress_bar("Reading conda-forge's list of packages"):
        records = _run(_solve(specs, target, keep), f"conda-forge cannot supply {', '.join(specs)}.")
    return sorted(map(_locked, records), key=lambda package: package.name)


def install_conda(packages: Sequence[CondaPackage], prefix: Path) -> None:
    """Install into a prefix. Each download is checked against its hash, and no package's own script is run."""
    total = sum(package.size for package in packages)
    with progress_bar("Fetching from conda-forge", total or None, in_bytes=True) as bar:
        _run(_install(packages, prefix, bar), "The packages from conda-forge could not be installed.")


def _run(work: Coroutine[Any, Any, _Result], failure: str) -> _Result:
    import asyncio

    try:
        from rattler import exceptions
    except ImportError:
        work.close()
        raise OngpuError("py-rattler is not installed.", "Install it beside ongpu: pip install py-rattler") from None
    # Its errors have no base class of their own.
    kinds = tuple(kind for kind in vars(exceptions).values() if isinstance(kind, type) and issubclass(kind, Exception))
    try:
        return asyncio.run(work)
    except kinds as error:
        advice = "Ask for another version or Python." if isinstance(error, exceptions.SolverError) else _CHECK_NETWORK
        raise OngpuError(f"{failure}\n{without_credentials(str(error).strip())}", advice) from None


async def _solve(specs: Sequence[str], target: Target | None, keep: Sequence[CondaPackage]) -> "list[RepoDataRecord]":
    from rattler import BuildString, Client, Gateway, GenericVirtualPackage, PackageName, Version, exceptions, solve

    gateway = Gateway(cache_dir=cache_folder("conda") / "repodata", client=Client.default_client())
    # The packages run here too, as they are installed and checked.
    glibcs = [target.glibc if target else None, platform.libc_ver()[1], _NO_LIMIT]
    driver_cuda = cuda.driver_cuda(target) if target else None
    versions = {
        "__unix": "0",
        "__linux": _NO_LIMIT,
        "__glibc": min(filter(None, glibcs), key=Version),
        "__cuda": driver_cuda or _NO_LIMIT,
    }
    any_build = BuildString("0")
    virtual = [
        GenericVirtualPackage(PackageName(name), Version(version), any_build) for name, version in versions.items()
    ]
    pins = [f"{package.name} =={package.version} {package.build}" for package in keep]
    try:
        return await solve([_channel()], specs, gateway=gateway, virtual_packages=virtual, constraints=pins)
    except exceptions.SolverError:
        if not pins:
            raise
    return await solve([_channel()], specs, gateway=gateway, virtual_packages=virtual)


async def _install(packages: Sequence[CondaPackage], prefix: Path, bar: Bar) -> None:
    from rattler import Client, install

    from ongpu._install.conda.reporter import DownloadReporter

    await install(
        [_record(package) for package in packages],
        prefix,
        cache_dir=cache_folder("conda") / "packages",
        client=Client.default_client(),
        execute_link_scripts=False,
        reporter=DownloadReporter(packages, bar),  # type: ignore[abstract]  # Its other methods do nothing.
    )


def _locked(record: "RepoDataRecord") -> CondaPackage:
    if not record.sha256:
        raise OngpuError(f"The channel gives no hash for {record.file_name}.", "Use a mirror that keeps the hashes.")
    return CondaPackage(
        name=record.name.normalized,
        version=str(record.version),
        build=str(record.build),
        file=f"{record.subdir}/{record.file_name}",
        sha256=record.sha256.hex(),
        size=record.size or 0,
        for_any_python=bool(record.noarch.python),
    )


def _record(package: CondaPackage) -> "RepoDataRecord":
    from rattler import BuildString, Channel, PackageRecord, RepoDataRecord

    subdir, _, file_name = package.file.partition("/")
    record = PackageRecord(
        package.name,
        package.version,
        BuildString(package.build),
        0,
        subdir,
        noarch="python" if package.for_any_python else None,
        sha256=bytes.fromhex(package.sha256),
        size=package.size or None,
    )
    channel = Channel(_channel()).base_url
    return RepoDataRecord(record, file_name, f"{channel.rstrip('/')}/{package.file}", channel)


def _channel() -> str:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    return f"{mirror.rstrip('/')}/conda-forge" if mirror else "conda-forge"
