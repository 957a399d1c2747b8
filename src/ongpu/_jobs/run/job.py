"""Run a command in the project's environment, and fail it if it stayed on the CPU."""

import contextlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ongpu._system.progress import Progress, silent

if TYPE_CHECKING:
    from ongpu._model.run_report import RunReport


def run(
    argv: Sequence[str],
    *,
    env: str | None = None,
    devices: str | None = None,
    cpu: bool = False,
    allow_cpu: bool = False,
    within: float | None = None,
    progress: Progress = silent,
) -> "RunReport":
    """The job takes this process's descriptors and signals, so call it from the main thread."""
    if sys.platform != "linux":
        from ongpu._model.errors import OngpuError

        raise OngpuError("`ongpu run` does not work on this system yet.", "Use it on Linux, or in WSL.")
    from ongpu._collect.devices import VISIBLE, parse_devices
    from ongpu._jobs.run.preparation import Check, Setting
    from ongpu._watch.activation import find_root

    wanted, root = [] if devices is None else parse_devices(devices), find_root(env)
    try:
        setting = Setting(argv, root)
    except OSError as error:
        from ongpu._jobs.run.attempt import unstartable

        return unstartable(argv, error.errno, is_found=False)
    with contextlib.ExitStack() as stack:
        check = None if cpu else Check(setting, wanted, stack)
        from ongpu._jobs.run.attempt import Attempt, run_unchecked

        if check:
            return Attempt(setting, check, allow_cpu=allow_cpu, within=within, progress=progress).run()
        setting.complete()
        setting.env[VISIBLE] = ""
        return run_unchecked(setting)
