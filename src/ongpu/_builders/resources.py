"""How many compilers fit into the memory and the cores."""

import logging
import os
import re

from ongpu._model.build import Resources
from ongpu._model.errors import InputError
from ongpu._model.snapshot import System

log = logging.getLogger(__name__)

_UNITS = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_LEAST = 16 << 20
_WHEN_UNKNOWN = 4 << 30


def read_size(text: str) -> int:
    """Read a size as the kernel and Docker do: G, GB and GiB all stand for 2**30, and a bare number is bytes."""
    size = 0
    if match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) *(?:([kmgt])i?)?b?", text.strip().lower()):
        size = int(float(match[1]) * _UNITS.get(match[2], 1))
    if size < _LEAST:
        raise InputError(
            f"--memory: {text[:40]!r} is not a size to build in.", "Give one with its unit, such as 4G or 1500M."
        )
    return size


def fit_resources(
    system: System, job_memory: int, *, memory: int | None, cores: int | None, jobs: int | None
) -> Resources:
    """What the build may use. The keywords are the user's own figures, which stand."""
    ram, limits, cpu = system.memory.value, system.limits.value, system.cpu.value
    free = [ram.available] if ram else []
    if limits and limits.memory:
        free.append(max(limits.memory - (limits.memory_used or 0), 0))
    allowed = cpu.cores if cpu else os.cpu_count() or 1
    if limits and limits.cores:
        allowed = min(allowed, max(round(limits.cores), 1))
    memory, cores = memory or min(free, default=_WHEN_UNKNOWN), cores or allowed
    fitting = max(min(cores, memory // job_memory), 1)
    log.info("%d MB and %d cores hold %d jobs of %d MB", memory >> 20, cores, fitting, job_memory >> 20)
    return Resources(memory=memory, cores=cores, jobs=jobs or fitting)
