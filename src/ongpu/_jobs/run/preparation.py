"""All that comes before the job. The driver is slowest, so it starts first, and the rest is done meanwhile."""

import contextlib
import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ongpu._collect import devices
from ongpu._system.background import Background
from ongpu._watch import activation
from ongpu._watch.command import locate, located, python_of

if TYPE_CHECKING:
    from ongpu._model.environment import Environment
    from ongpu._model.finding import Finding
    from ongpu._model.snapshot import Snapshot
    from ongpu._watch.witness import Witness

_NEEDED_NEXT = ("ongpu._collect.snapshot", "ongpu._collect.snapshot_gpus", "ongpu._jobs.run.attempt")
_CURED_BY_OPTIRUN = ("driver-not-loaded", "driver-missing")  # It loads the module, and adds the driver's folder.


class Setting:
    """The job's program and variables. Making one raises the OSError with which starting the job would fail."""

    def __init__(self, argv: Sequence[str], root: Path | None) -> None:
        self.argv, self.root = list(argv), root
        self.caller = activation.callers_variables()
        self.env = activation.activated(root, self.caller) if root else dict(self.caller)
        self.program = locate(argv[0], self.env)
        self.python = python_of(self.program, argv, self.env)
        self.optirun: str | None = None

    def complete(self) -> None:
        """Add what cannot bear on the driver."""
        if self.root is None:
            return
        self.env = activation.recorded_settings(self.root) | self.env
        if self.python is None:
            from ongpu._watch.libraries import for_other_programs

            self.env = for_other_programs(self.root, self.program, self.env)


class Check:
    """The machine as the job will see it, and a witness that is ready. `stack` closes the witness."""

    witness: "Witness"

    def __init__(self, setting: Setting, wanted: Sequence[str], stack: contextlib.ExitStack) -> None:
        from ongpu._probe.machine import probe_machine

        self._setting, self._stack = setting, stack
        if wanted:
            setting.env |= devices.selecting(wanted)
        setting.optirun = located("optirun", setting.env)
        preparing = Background(self._prepare)
        facts = probe_machine(dict(setting.env), meanwhile=preparing.start)
        preparing.result()
        from ongpu._collect.snapshot import snapshot_of

        self.snapshot: Snapshot = snapshot_of(facts)
        if wanted and (entries := devices.confirmed(wanted, self.snapshot, setting.caller)) != wanted:
            setting.env |= devices.selecting(entries)
            self.snapshot = snapshot_of(probe_machine(setting.env))

    def faults(self, snapshot: "Snapshot") -> "list[Finding]":
        """What shows that no GPU can work. What could not be checked is no reason to hold a job back."""
        from ongpu._diagnose.machine import diagnose_machine

        errors = [one for one in diagnose_machine(snapshot) if one.severity == "error"]
        hybrid = snapshot.hybrid.value
        if self._setting.optirun and hybrid and hybrid.bbswitch == "off":
            return []
        excused = ("could-not-check", *(_CURED_BY_OPTIRUN if self._setting.optirun else ()))
        return [one for one in errors if one.cause not in excused]

    def _prepare(self) -> None:
        importlib.import_module("ongpu._collect.interpreters")  # Two threads that both import msgspec can deadlock.
        reading = Background(self._environment)  # Mostly a wait for that Python to start.
        reading.start()
        from ongpu._diagnose.machine import machine_causes
        from ongpu._watch.witness import Witness

        machine_causes()
        self._setting.complete()
        self.witness = self._stack.enter_context(Witness(reading.result(), self._setting.env))
        for module in _NEEDED_NEXT:
            importlib.import_module(module)

    def _environment(self) -> "Environment | None":
        """Where the witness looks for CUPTI."""
        from ongpu._collect.interpreters import read_environment
        from ongpu._model.errors import InputError

        setting = self._setting
        python = setting.python or located("python3", setting.env) or located("python", setting.env)
        try:
            return read_environment(Path(os.path.abspath(python)), even_if_it_fails=True) if python else None
        except InputError:  # The job may have no use for that Python.
            return None
