"""A snapshot at a glance."""

from ongpu._model.snapshot import Snapshot
from ongpu._render.terminal import Line, styled, table


def snapshot_lines(snapshot: Snapshot) -> list[Line]:
    gpus = [gpu.name + (f", capability {gpu.capability}" if gpu.capability else "") for gpu in snapshot.gpus]
    driver = snapshot.driver.version
    rows = [
        *(("GPU", gpu) for gpu in gpus or ["no NVIDIA GPU"]),
        ("Driver", driver.value or driver.state),
        ("System", f"{snapshot.system.os}, {snapshot.system.arch}"),
    ]
    if environment := snapshot.environment.value:
        rows.append(("Python", f"{environment.python} ({environment.kind}), {environment.executable}"))
        rows += [(installed.name, installed.version) for installed in environment.installations]
    return [f"Snapshot of {snapshot.taken}", *table([[styled(label, "dim"), text] for label, text in rows])]
