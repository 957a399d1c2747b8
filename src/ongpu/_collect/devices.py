"""Choose GPUs by nvidia-smi's numbers. Left to itself, CUDA numbers them fastest first."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from ongpu._model.snapshot import Snapshot

VISIBLE = "CUDA_VISIBLE_DEVICES"
_BY_BUS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
_SCHEDULERS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "SGE_TASK_ID", "_CONDOR_SLOT", "FLUX_JOB_ID")


def parse_devices(text: str) -> list[str]:
    entries = text.replace(",", " ").split()
    if not entries or not all(re.fullmatch(r"[0-9]{1,4}|(GPU|MIG)-[\w/-]+", entry) for entry in entries):
        _refuse(f"--devices {text[:80]!r} is not a list of GPUs.", "Give numbers or UUIDs from `nvidia-smi -L`: 0,2.")
    return list(dict.fromkeys(str(int(entry)) if entry.isdigit() else entry for entry in entries))


def selecting(entries: Sequence[str]) -> dict[str, str]:
    return {**_BY_BUS, VISIBLE: ",".join(entries)}


def confirmed(entries: Sequence[str], snapshot: "Snapshot", caller: Mapping[str, str]) -> list[str]:
    """The entries that make CUDA list those GPUs. `snapshot` was taken while `selecting` them.

    A machine on which no GPU works is left to the diagnosis.
    """
    _keep_to_allocation(entries, caller)
    listed = _addresses(snapshot)
    numbered = {str(gpu.index): gpu.address for gpu in snapshot.gpus if gpu.index is not None}
    pairs = zip(entries, listed, strict=False)
    if len(listed) == len(entries) and all(numbered.get(entry, address) == address for entry, address in pairs):
        return list(entries)
    whole = _snapshot({name: value for name, value in caller.items() if name != VISIBLE} | _BY_BUS)
    every = _addresses(whole)
    if not every:
        return list(entries)
    usable = [gpu for gpu in whole.gpus if gpu.visible]
    by_number = {str(at if gpu.index is None else gpu.index): gpu for at, gpu in enumerate(usable)}
    absent = [entry for entry in entries if entry.isdigit() and entry not in by_number]
    if absent or not all(map(str.isdigit, entries)):
        wrong = absent[0] if absent else entries[min(len(listed), len(entries) - 1)]
        there = ", ".join(f"{number} ({gpu.name})" for number, gpu in by_number.items())
        _refuse(f"There is no usable GPU {wrong}.", f"Give --devices some of these: {there}.")
    # nvidia-smi counts a GPU that CUDA leaves out, such as a lost one.
    addresses = [by_number[entry].address for entry in entries]
    return [str(every.index(at)) if at and at in every else entry for entry, at in zip(entries, addresses, strict=True)]


def _keep_to_allocation(entries: Sequence[str], caller: Mapping[str, str]) -> None:
    """Refuse a GPU that a scheduler did not give. Where it only sets the variable, nothing else would."""
    if VISIBLE not in caller or not any(name in caller for name in _SCHEDULERS):
        return
    given = caller[VISIBLE].replace(",", " ").split()
    if set(entries) <= set(given):
        return
    numbers = [entry for entry in given if entry.isdigit()]
    if numbers != given:
        numbers = [str(gpu.index) for gpu in _snapshot(caller).gpus if gpu.visible and gpu.index is not None]
    if outside := [entry for entry in entries if entry not in (*given, *numbers)]:
        _refuse(
            f"The scheduler did not give this job GPU {outside[0]}: it set {VISIBLE}={caller[VISIBLE]!r}.",
            f"Give --devices some of these: {', '.join(numbers)}." if numbers else "Ask the scheduler for a GPU.",
        )


def _addresses(snapshot: "Snapshot") -> list[str | None]:
    answer = snapshot.driver.cuda.value
    return [device.address for device in answer.devices] if answer else []


def _snapshot(env: Mapping[str, str]) -> "Snapshot":
    from ongpu._collect.snapshot import take_snapshot

    return take_snapshot(env)


def _refuse(message: str, next_step: str) -> NoReturn:
    from ongpu._model.errors import InputError

    raise InputError(message, next_step)
