"""The processes that outlive the command: whether they may yet compute, and which of them a signal ends."""

import contextlib
import os
import signal

from ongpu._system.processes import read_proc
from ongpu._watch.forks import KEEPER, RELAY
from ongpu._watch.tree import descendants, has_signal

# They wait, copy or watch. A child that one of them starts is judged by its own name.
_NEVER_COMPUTE = f"""sleep cat tee tail logger cp mv rm dd sync rsync scp rclone tar gzip pigz xz zstd zip git
nvidia-smi ssh ssh-agent gpg-agent dbus-daemon Xvfb {KEEPER} {RELAY}"""


def may_compute(root: int) -> bool:
    for pid in descendants(root):
        name = read_proc(pid, "comm").strip()
        if name and name not in _NEVER_COMPUTE.split():
            return True
    return False


def terminate(root: int, number: int, *, came_to_group: bool) -> None:
    """Follow up the signal that ended the command. None is killed outright, as it may be saving its work."""
    for pid in descendants(root):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            has_had_it = came_to_group and os.getpgid(pid) == os.getpgrp() and not has_signal(pid, "SigIgn", number)
            if not has_had_it and not _is_shielded(pid, number):
                os.kill(pid, signal.SIGTERM)


def _is_shielded(pid: int, number: int) -> bool:
    """nohup keeps work from all of a terminal's signals, and a session of its own from a hang-up."""
    if number == signal.SIGHUP and os.getsid(pid) != os.getsid(0):
        return True
    return number != signal.SIGTERM and has_signal(pid, "SigIgn", signal.SIGHUP)
