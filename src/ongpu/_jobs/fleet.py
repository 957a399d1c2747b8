"""Judge many nodes: through a cluster's own engine, or from saved snapshots."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ongpu._clusters.saved import files_by_node, made_folder, save_snapshot
from ongpu._clusters.visit import Cluster, read_answer, visit_script, why_absent
from ongpu._collect.snapshot import load_snapshot
from ongpu._diagnose.fleet.node import SharedEnvironment, read_node
from ongpu._diagnose.fleet.summary import summarise
from ongpu._diagnose.fleet.visits import absent_node, visited_node
from ongpu._model.errors import InputError
from ongpu._model.fleet import Fleet
from ongpu._system.node_names import folded
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)


def check(
    cluster: Cluster,
    *,
    prove: bool = False,
    env: str | None = None,
    save: str | None = None,
    timeout: int,
    parallel: int,
    progress: Progress,
) -> Fleet:
    """Visit and judge each node. `save` is a folder that gets the snapshot of each that answers."""
    shared = _read_shared(env, save)
    folder = None if save is None else made_folder(Path(save))
    script = visit_script(timeout, shared.environment.executable if shared else None, prove=prove)
    readings = []
    for reply in cluster.run(script, timeout=timeout, parallel=parallel, progress=progress):
        if answer := read_answer(reply):
            snapshot, visit = answer
            readings.append(visited_node(reply.node, snapshot, visit, shared, prove=prove))
            if folder:
                save_snapshot(snapshot, folder, reply.node, progress)
        else:
            absence, detail = why_absent(reply, timeout)
            log.info("No snapshot came from %s (%s): %s", reply.node, absence, detail)
            readings.append(absent_node(reply.node, absence, detail))
    if folder and (lacking := [reading.node.name for reading in readings if not reading.node.gpus]):
        progress(f"No snapshot came from {folded(lacking)}. Any that {folder} has of them is older.")
    return summarise(readings)


def report(paths: Sequence[str], *, env: str | None = None) -> Fleet:
    """Judge saved snapshots, each with its own environment unless `env` names a shared one."""
    files = files_by_node(paths)
    shared = _read_shared(env, paths[0] if len(paths) == 1 else None)
    readings = []
    for name, file in files.items():  # One at a time, and little of each is kept.
        try:
            snapshot = load_snapshot(file)
        except InputError as error:
            readings.append(absent_node(name, "unreadable", error.message))
        else:
            readings.append(read_node(name, snapshot, shared))
    return summarise(readings)


def _read_shared(env: str | None, snapshots: str | None) -> SharedEnvironment | None:
    """The binaries of an environment that all nodes mount are read once, here, and judged against each node."""
    if env is None:
        return None
    from ongpu._collect.installations.reading import survey_environment
    from ongpu._collect.interpreters import find_interpreter

    try:
        environment = survey_environment(find_interpreter(env))
    except InputError as error:
        raise InputError(error.message, "Give --env an environment that this machine and the nodes share.") from None
    return SharedEnvironment(environment, snapshots or "SNAPSHOT_FOLDER")
