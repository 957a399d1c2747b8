"""Python's values as the text that the command line would give."""

import os
import sys
from collections.abc import Iterable
from typing import TypeAlias

from ongpu._model.errors import InputError
from ongpu._model.snapshot import Machine, Snapshot

Text: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = Text | Iterable[Text]
MachineSource: TypeAlias = Text | Snapshot
MachineSources: TypeAlias = MachineSource | Iterable[MachineSource]


def text(value: Text) -> str:
    if not isinstance(value, str | os.PathLike):
        # As a number, 3.10 would be 3.1.
        raise InputError(f"ongpu was given {value!r:.80}, which is no string or path.", "Give each as a string.")
    return os.fspath(value)


def optional(value: Text | None) -> str | None:
    return None if value is None else text(value)


def texts(values: Texts | None) -> list[str]:
    """One, several or none."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return [text(value) for value in values]
    return [] if values is None else [text(values)]


def own_python(python: Text | None) -> str:
    """A program means its own interpreter, whichever environment its shell had active."""
    return sys.executable if python is None else text(python)


def driver_text(driver: str | int | None) -> str | None:
    return str(driver) if isinstance(driver, int) else optional(driver)


def sources(machine: MachineSources | None) -> list[str | Snapshot]:
    if machine is None:
        return []
    if isinstance(machine, dict):  # Its keys would pass for files.
        raise InputError("A machine cannot be given as a dict.", "Give its file, or a Snapshot.")
    several = machine if isinstance(machine, Iterable) and not isinstance(machine, str) else [machine]
    return [source if isinstance(source, Snapshot) else text(source) for source in several]


def machines(
    machine: MachineSources | None, gpu: Texts | None, driver: str | int | None, os_name: str | None
) -> list[Machine]:
    """With nothing given, this one."""
    from ongpu._collect.machines import load_machines

    return load_machines(sources(machine), texts(gpu), driver_text(driver), optional(os_name))
