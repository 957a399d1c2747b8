"""Choose what goes into a new container: a fresh plan, or a lock."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ongpu._containers.writing.recipe import ImageOrder, is_stack
from ongpu._diagnose.stacks import lock_findings
from ongpu._diagnose.steps import by_hand
from ongpu._install.environment.lock_file import read_lock
from ongpu._jobs.plan import make_plan
from ongpu._model.fact import present
from ongpu._model.finding import Finding
from ongpu._model.lock import Lock
from ongpu._model.plan import Plan, Request, Sources
from ongpu._model.snapshot import Machine
from ongpu._model.target import Target
from ongpu._system.progress import Progress

_IMAGE_GLIBC = "2.36"  # Debian 12's, the oldest under the python images that are still built.


def planned(request: Request, machines: Sequence[Machine], python: str | None, progress: Progress) -> ImageOrder:
    plan = make_plan(request, list(map(_as_container, machines)), python=python, progress=progress)
    return ImageOrder.planned(plan, request.sources)


def locked(path: Path, machines: Sequence[Machine]) -> ImageOrder:
    """What a lock holds, for the machines that the lock was made for, unless others are given."""
    lock = read_lock(path)
    order = ImageOrder.locked(lock)
    if not machines:
        return order
    pins = [f"{package.name}=={package.version}" for package in order.plan.packages if is_stack(package.name)]
    # Another build of the same release would fit in the lock's place, and not be installed.
    request = Request(requirements=pins, sources=Sources(vendor_index=bool(order.vendor)))
    refit = make_plan(request, list(map(_as_container, machines)), python=order.python)
    if faults := _lock_faults(lock, refit.targets):
        order.plan = Plan(fits=False, targets=refit.targets, findings=faults)
    else:
        order.plan = replace(order.plan, targets=refit.targets, findings=refit.findings) if refit.fits else refit
    return order


def _lock_faults(lock: Lock, targets: Sequence[Target]) -> list[Finding]:
    faults = list(lock_findings(lock, targets))
    if lock.plan.device == "cpu" and lock.plan.frameworks and any(target.gpus for target in targets):
        faults.append(Finding(cause="cpu-only-build", summary="The lock was made for the CPU"))
    step = by_hand("Choose again for this machine: name the packages, and leave the lock out.")
    return [replace(finding, fix=[step]) for finding in faults]


def _as_container(machine: Machine) -> Machine:
    """A container is Linux, and has its own C library."""
    system = machine.snapshot.system
    system = replace(system, glibc=present(_IMAGE_GLIBC), os="wsl" if system.os == "windows" else system.os)
    return replace(machine, snapshot=replace(machine.snapshot, system=system))
