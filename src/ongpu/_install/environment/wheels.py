"""Install locked packages into a stage, with their hashes enforced."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from ongpu._install.environment.stage import Stage
from ongpu._install.uv.flags import platform_of
from ongpu._install.uv.inputs import batches
from ongpu._install.uv.process import Unsatisfiable, run_uv
from ongpu._model.errors import OngpuError
from ongpu._model.lock import Lock, LockedPackage
from ongpu._model.target import Target
from ongpu._system.progress import Progress


def install(
    stage: Stage,
    wheels: Sequence[LockedPackage],
    lock: Lock,
    target: Target,
    progress: Progress,
    *,
    cache: Literal["use", "suffices", "ignore"] = "use",
) -> None:
    """The scripts are written for the environment's own Python."""
    listing = stage.scratch / "requirements.txt"
    args = ["pip", "install", "--no-deps", "--requirements", str(listing), "--prefix", str(stage.prefix)]
    args += ["--python", stage.live.executable, "--python-platform", platform_of(target)]
    args += [] if cache != "ignore" else ["--no-cache", "--link-mode", "copy"]
    for batch in batches(wheels, lock.request, lock.plan.as_of):
        listing.write_text(batch.listing, encoding="utf-8")
        if cache == "suffices" and "--offline" not in batch.flags:
            with suppress(OngpuError):  # The hashes are locked, so asking the index again could change nothing.
                run_uv([*args, *batch.flags, "--offline"], batch.variables, progress=progress)
                continue
        if batch.date_flags:
            with suppress(Unsatisfiable):  # There may have been no build tools yet.
                run_uv([*args, *batch.flags, *batch.date_flags], batch.variables, progress=progress)
                continue
        run_uv([*args, *batch.flags], batch.variables, progress=progress, vendor_indexes=batch.vendor_indexes)
