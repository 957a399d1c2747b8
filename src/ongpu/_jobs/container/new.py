"""Write the files for a container that fits the target."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import asdict, replace

from ongpu._catalog.pythons import uv_serves
from ongpu._containers.engines.compose import service_keys
from ongpu._containers.writing.formats import DOCKERIGNORE, as_compose, as_definition, as_dockerfile
from ongpu._containers.writing.recipe import Order, is_stack, recipe_for
from ongpu._install.environment.lock_file import read_lock
from ongpu._jobs.plan import make_plan
from ongpu._jobs.up.checks import lock_findings
from ongpu._model.container import Grant
from ongpu._model.container_files import NewFiles
from ongpu._model.errors import InputError
from ongpu._model.fact import present
from ongpu._model.finding import Finding
from ongpu._model.lock import Lock
from ongpu._model.plan import Plan, Request, Sources
from ongpu._model.snapshot import Machine
from ongpu._model.step import Step
from ongpu._model.target import Target
from ongpu._system.backups import change_with_backup
from ongpu._system.files import make_folders, write_atomically
from ongpu._system.progress import Progress

_IMAGE_GLIBC = "2.36"  # Debian 12's, the oldest under the python images that are still built.
# The forms that the engines document. One machine's mounts would not travel with the file.
_GRANTS = {"docker": Grant(way="gpus"), "podman": Grant(way="cdi", devices=["nvidia.com/gpu=all"])}
_REFERENCE = r"[A-Za-z0-9][\w.:/@-]{0,400}"


def planned(request: Request, machines: Sequence[Machine], python: str | None, progress: Progress) -> Order:
    plan = make_plan(request, list(map(_as_container, machines)), python=python, progress=progress)
    return Order.planned(plan, request.sources)


def locked(path: Path, machines: Sequence[Machine]) -> Order:
    """For the machines that the lock was made for, unless others are given."""
    lock = read_lock(path)
    order = Order.locked(lock)
    if not machines:
        return order
    pins = [f"{one.name}=={one.version}" for one in order.plan.packages if is_stack(one.name)]
    # Another build of the same release would fit in the lock's place, and not be installed.
    request = Request(requirements=pins, sources=Sources(vendor_index=bool(order.vendor)))
    refit = make_plan(request, list(map(_as_container, machines)), python=order.python)
    if faults := _lock_faults(lock, refit.targets):
        order.plan = Plan(fits=False, targets=refit.targets, findings=faults)
    else:
        order.plan = replace(order.plan, targets=refit.targets, findings=refit.findings) if refit.fits else refit
    return order


def _lock_faults(lock: Lock, targets: Sequence[Target]) -> list[Finding]:
    faults = lock_findings(lock, targets)
    if lock.plan.device == "cpu" and lock.plan.frameworks and any(target.gpus for target in targets):
        faults.append(Finding(cause="cpu-only-build", summary="The lock was made for the CPU"))
    step = Step(reason="Choose again for this machine: name the packages, and leave the lock out.", manual=True)
    return [replace(one, fix=[step]) for one in faults]


def _as_container(machine: Machine) -> Machine:
    """A container is Linux, and has its own C library."""
    system = machine.snapshot.system
    system = replace(system, glibc=present(_IMAGE_GLIBC), os="wsl" if system.os == "windows" else system.os)
    return replace(machine, snapshot=replace(machine.snapshot, system=system))


def new_files(order: Order, folder: Path, *, base: str | None, engine: str) -> NewFiles:
    """`folder` is where they will lie."""
    if base is not None and not re.fullmatch(_REFERENCE, base, re.ASCII):
        raise InputError(f"{base[:80]!r} is not an image's name.", "Give --base one such as python:3.12-slim.")
    new = NewFiles(**asdict(order.plan))
    if not new.fits:
        new.alternatives = [replace(one, argv=_for_new(one.argv)) for one in new.alternatives]
        for finding in new.findings:
            finding.fix = [replace(step, argv=_for_new(step.argv)) for step in finding.fix]
        return new
    recipe = recipe_for(order, folder, base)
    secrets = sorted({name for layer in recipe.layers for name in layer.secrets})
    new.steps, new.findings = [], [*order.plan.findings, *_caveats(order), *_secrets_note(secrets, engine)]
    if engine == "apptainer":
        new.files = {"apptainer.def": as_definition(recipe, folder)}
        return new
    name = re.sub(r"[^a-z0-9]+", "-", folder.name.lower()).strip("-")[:60] or "app"
    keys = service_keys(_GRANTS[engine]) if new.device == "gpu" else {}
    new.files = {"Dockerfile": as_dockerfile(recipe), "compose.yaml": as_compose(name, keys, secrets)}
    if not os.path.lexists(folder / ".dockerignore"):  # An environment in the folder holds gigabytes.
        new.files[".dockerignore"] = DOCKERIGNORE
    return new


def _for_new(argv: list[str]) -> list[str]:
    """The planner's advice is for `up`, which takes the same words."""
    return ["ongpu", "container", "new", *argv[2:]] if argv[:2] == ["ongpu", "up"] else argv


def _secrets_note(names: Sequence[str], engine: str) -> list[Finding]:
    if engine == "apptainer":
        how = [f"APPTAINERENV_{name}" for name in names]
    else:
        how = [f"--secret id={name},env={name}" for name in names]
    summary = f"The URLs' secrets are not in the files. Give them to the build: {' '.join(how)}"
    return [Finding(cause="could-not-check", severity="warning", summary=summary)] if names else []


def _caveats(order: Order) -> list[Finding]:
    summaries = []
    if order.plan.as_of and not (order.is_complete or (uv_serves(order.python) and not order.plan.manual)):
        summaries.append(f"This Python's pip cannot hold dependencies to {order.plan.as_of}. A lock from `up` would")
    return [Finding(cause="could-not-check", severity="warning", summary=one) for one in summaries]


def write_files(new: NewFiles, folder: Path, *, force: bool) -> list[Path]:
    """Write all of the files or none. Returns the backups of those that were replaced."""
    if not force and (taken := [name for name in new.files if os.path.lexists(folder / name)]):
        raise InputError(
            f"There is already a {' and a '.join(taken)} in {folder}.",
            "Give another folder with -o, see the text with --print, or replace them with --force.",
        )
    backups = []
    with ExitStack() as undo:
        for name, text in new.files.items():
            make_folders(folder)
            path, data = folder / name, text.encode()
            if not path.is_file():
                if not os.path.lexists(path):
                    undo.callback(path.unlink, missing_ok=True)
                write_atomically(path, data)
            elif (old := path.read_bytes()) != data:
                backups.append(change_with_backup(path, old, data))
                undo.callback(_restore, path, backups[-1])
        undo.pop_all()
    new.written += new.files
    return backups


def _restore(path: Path, backup: Path) -> None:
    write_atomically(path, backup.read_bytes())
    backup.unlink()
