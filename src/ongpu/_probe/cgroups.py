"""The tightest limits that control groups, v1 or v2, put on this process."""

import posixpath
from typing import Dict, Iterator, Optional, Tuple

from .facts import Json, Tree, absent, number_of, present, unknown

_NO_LIMIT = 1 << 60  # v1 spells "none" as a number near 2**63.


def read_limits(tree: Tree) -> Json:
    groups: Dict[str, str] = {}
    for line in tree.lines("/proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        groups.update(dict.fromkeys(controllers.split(","), path))  # v2 is listed under the empty name.
    memory_folders, cpu_folders = (list(_folders(tree, groups, controller)) for controller in ("memory", "cpu"))
    if not memory_folders and not cpu_folders:
        return unknown("no control group can be read")
    memory_limits = filter(None, (_memory(tree, folder) for folder in memory_folders))
    memory = min(memory_limits, key=lambda limit_and_use: limit_and_use[0], default=None)
    cores = min(filter(None, (_cores(tree, folder) for folder in cpu_folders)), default=None)
    if not memory and not cores:
        return absent()
    limit, used = memory or (None, None)
    return present({"memory": limit, "memory_used": used, "cores": cores})


def _folders(tree: Tree, groups: Dict[str, str], controller: str) -> Iterator[str]:
    """This process's group and each one above it, as far up as is mounted."""
    is_v1 = controller in groups
    group = groups.get(controller if is_v1 else "")
    for line in tree.lines("/proc/self/mountinfo") if group else ():
        mount, _, source = (part.split() for part in line.partition(" - "))
        if len(mount) < 5 or source[:1] != ["cgroup" if is_v1 else "cgroup2"]:
            continue
        if is_v1 and controller not in source[-1].split(","):
            continue
        below = posixpath.relpath(group or "/", mount[3])  # A container mounts only its own part of the hierarchy.
        parts = [] if below.startswith("..") or below == "." else below.split("/")
        yield from (posixpath.join(mount[4], *parts[:depth]) for depth in range(len(parts), -1, -1))


def _memory(tree: Tree, folder: str) -> Optional[Tuple[int, Optional[int]]]:
    """The limit, and the use without the file cache that the kernel would give back."""
    for limit_file, use_file, cache in (
        ("memory.max", "memory.current", "inactive_file"),
        ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ):
        limit = tree.number(f"{folder}/{limit_file}")
        if limit is not None and limit < _NO_LIMIT:
            used = tree.number(f"{folder}/{use_file}")
            cached = number_of(tree.fields(f"{folder}/memory.stat", " ").get(cache)) or 0
            return limit, None if used is None else max(0, used - cached)
    return None


def _cores(tree: Tree, folder: str) -> Optional[float]:
    quota_text, _, period_text = (tree.read(f"{folder}/cpu.max") or "").partition(" ")
    quota = number_of(quota_text) or tree.number(f"{folder}/cpu.cfs_quota_us")
    period = number_of(period_text) or tree.number(f"{folder}/cpu.cfs_period_us")
    return quota / period if quota and period else None
