"""Watch a build's memory. No build system's own setting is a cap."""

import os
import signal
from contextlib import suppress

from ongpu._diagnose.steps import by_hand
from ongpu._model.finding import Finding
from ongpu._probe.facts import Tree
from ongpu._probe.system import free_memory
from ongpu._watch.tree import descendants, parent_of, read_proc

_MOST_RESERVE = 400 << 20
_FIX = "Free some memory or add swap, raise --memory or the container's limit, or build elsewhere with --machine."


class MemoryWatch:
    """Ends the largest compiler, before the machine swaps to a halt or the kernel ends something else.

    The others may then finish, and the build system stops in good order, with a record of what is done.
    """

    def __init__(self, limit: int | None, jobs: int) -> None:
        self._limit, self._jobs = limit, jobs
        self._reserve = min(_MOST_RESERVE, free_memory(Tree()) // 10)
        self._ended = 0
        self.overrun: Finding | None = None

    def look(self, root: int) -> None:
        sizes = {pid: _own_memory(pid) for pid in descendants(root)}
        used = sum(sizes.values())
        if not used or sizes.get(self._ended):  # The last one has not yet given its memory back.
            return
        if self._limit and used > self._limit:
            evidence = f"it took {used >> 20} MB, and --memory allows {self._limit >> 20} MB"
        elif self._jobs > 1 and (free := free_memory(Tree())) < self._reserve:  # One job may do with swap.
            evidence = f"it took {used >> 20} MB, and left {free >> 20} MB free"
        else:
            return
        parents = set(map(parent_of, sizes))
        self._ended = max(sizes, key=lambda pid: (pid not in parents, sizes[pid]))
        with suppress(ProcessLookupError):
            os.kill(self._ended, signal.SIGKILL)
        summary = f"The build ran out of memory with {'one job' if self._jobs == 1 else f'{self._jobs} jobs'}"
        self.overrun = self.overrun or Finding(
            cause="build-out-of-memory", summary=summary, evidence=[evidence], fix=[by_hand(_FIX)]
        )


def _own_memory(pid: int) -> int:
    """The bytes that a process holds, without the pages of files, which the kernel can take back."""
    pages = list(map(int, read_proc(pid, "statm").split()[1:3]))
    return (pages[0] - pages[1]) * os.sysconf("SC_PAGE_SIZE") if pages else 0
