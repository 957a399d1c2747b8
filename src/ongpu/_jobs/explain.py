"""The root cause in a log."""

import os
from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from ongpu._diagnose.cause_pages import no_such_file_or_cause
from ongpu._diagnose.logs.explain import explain_logs
from ongpu._diagnose.logs.files import STDIN, blocks_of, read_logs
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._model.explanation import Explanation
from ongpu._model.fact import present
from ongpu._model.snapshot import Snapshot


def explain_files(
    paths: Sequence[str],
    *,
    text: str | None = None,
    here: bool = False,
    machine_file: str | Snapshot | None = None,
    gpus: Sequence[str] = (),
    driver: str | None = None,
    os_name: str | None = None,
    python: str | None = None,
) -> Explanation:
    """Explain the files, read as one story. "-" is stdin, and `text` stands in for them."""
    for path in paths:
        if path != STDIN and not os.path.lexists(path):
            raise no_such_file_or_cause(path)
    snapshot = _snapshot(machine_file, python) if here or machine_file else None
    given = _stated(gpus, driver, os_name, None if snapshot else python)
    remarks: list[str] = []
    logs = (log for path in dict.fromkeys(paths) for log in read_logs(path, remarks))
    explanation = explain_logs(logs if text is None else [("text", blocks_of(text))], snapshot, **given)
    explanation.remarks += remarks
    return explanation


def _snapshot(machine_file: str | Snapshot | None, python: str | None) -> Snapshot:
    from ongpu._jobs.doctor import examine

    if machine_file is None:
        return examine(python)
    from ongpu._collect.machines import load_machines

    machine, *others = load_machines([machine_file])
    if others:
        raise InputError(f"{machine_file} holds several snapshots.", "Give the one of the machine that made the log.")
    if python:
        return replace(machine.snapshot, environment=present(_environment(python)))
    return machine.snapshot


def _environment(python: str) -> Environment:
    from ongpu._collect.installations.reading import survey_environment
    from ongpu._collect.interpreters import find_interpreter

    return survey_environment(find_interpreter(python))


def _stated(gpus: Sequence[str], driver: str | None, os_name: str | None, python: str | None) -> dict[str, object]:
    """The fields of Facts that the options give."""
    given: dict[str, object] = {"os": os_name.lower()} if os_name else {}
    if python:
        given["environment"] = _environment(python)
    if not gpus and driver is None:
        return given
    from ongpu._collect.machines import load_machines, read_driver_version
    from ongpu._model.target import Target

    if driver is not None:
        given["driver"] = read_driver_version(driver)
    if gpus:
        machines = load_machines((), gpus, driver, os_name)
        described = chain(*(machine.snapshot.gpus for machine in machines))
        capabilities = dict.fromkeys(gpu.capability for gpu in described)
        given |= {"capabilities": tuple(capabilities), "target": Target.of(machines[0]), "is_described": True}
    return given
