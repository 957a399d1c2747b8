"""Install locked packages into a stage, with their hashes enforced."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from ongpu._installers.records import info_folder, recorded_paths
from ongpu._installers.stage import Stage
from ongpu._installers.uv_flags import platform_of
from ongpu._installers.uv_inputs import batches
from ongpu._installers.uv_process import Unsatisfiable, run_uv
from ongpu._model.environment import Distribution
from ongpu._model.lock import LockedPackage
from ongpu._model.plan import Request
from ongpu._model.progress import Progress
from ongpu._model.target import Target


def uninstall(stage: Stage, names: Sequence[str], progress: Progress) -> None:
    if names:
        run_uv(["pip", "uninstall", "--no-config", "--python", str(stage.interpreter), *names], progress=progress)


def discard(stage: Stage, distribution: Distribution) -> None:
    """Remove a damaged distribution, whose RECORD may be too damaged for an installer."""
    for path in recorded_paths(distribution):
        file = os.path.normpath(stage.site / path)
        if Path(os.path.realpath(os.path.dirname(file))).is_relative_to(stage.prefix):
            with suppress(FileNotFoundError, IsADirectoryError):
                os.unlink(file)
    shutil.rmtree(info_folder(distribution), ignore_errors=True)


def discard_unreadable(stage: Stage, names: Sequence[str], readable: Sequence[Distribution]) -> None:
    """uv goes by a folder's name, and would take a distribution that has lost its metadata to be installed."""
    known = {found.info for found in readable}
    for info in stage.site.glob("*.dist-info"):
        if info.name not in known and canonicalize_name(info.name.partition("-")[0]) in names:
            shutil.rmtree(info)


def install(
    stage: Stage,
    wheels: Sequence[LockedPackage],
    request: Request,
    target: Target,
    progress: Progress,
    *,
    as_of: str | None,
    cached: bool = True,
) -> None:
    listing = stage.prefix / "requirements.txt"
    args = ["pip", "install", "--no-deps", "--requirements", str(listing), "--python", str(stage.interpreter)]
    args += ["--python-platform", platform_of(target), *([] if cached else ["--no-cache"])]
    for batch in batches(wheels, request, as_of):
        listing.write_text(batch.listing, encoding="utf-8")
        if batch.date_flags:
            with suppress(Unsatisfiable):  # There may have been no build tools yet.
                run_uv([*args, *batch.flags, *batch.date_flags], batch.variables, progress=progress)
                continue
        run_uv([*args, *batch.flags], batch.variables, progress=progress, vendor_indexes=batch.vendor_indexes)
