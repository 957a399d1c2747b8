"""Send the probe to every node of a cluster, and judge what comes back."""

import logging
from pathlib import Path

from ongpu._clusters.cluster import Cluster
from ongpu._clusters.saved import made_folder, save_snapshot
from ongpu._clusters.visit import read_answer, visit_script, why_absent
from ongpu._diagnose.fleet.summary import summarise
from ongpu._diagnose.fleet.visits import absent_node, visited_node
from ongpu._jobs.fleet.shared import read_shared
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
    shared = read_shared(env, save)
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
