"""An environment that all nodes mount. Its binaries are read once, here, and judged against each node."""

from msgspec import Struct
from msgspec.structs import replace

from ongpu._diagnose.fleet.node import Reading, read_node
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._model.fact import present
from ongpu._model.snapshot import Snapshot


class Shared(Struct):
    environment: Environment
    snapshots: str  # Their folder. A fix names it, so that what mends one node does not break the others.


def read_node_with(shared: Shared | None, name: str, snapshot: Snapshot) -> Reading:
    if shared is None:
        return read_node(name, snapshot)
    return read_node(name, replace(snapshot, environment=present(shared.environment)), snapshots=shared.snapshots)


def read_shared(env: str | None, snapshots: str | None) -> Shared | None:
    if env is None:
        return None
    from ongpu._collect.installations.reading import survey_environment
    from ongpu._collect.interpreters import find_interpreter

    try:
        environment = survey_environment(find_interpreter(env))
    except InputError as error:
        raise InputError(error.message, "Give --env an environment that this machine and the nodes share.") from None
    return Shared(environment, snapshots or "SNAPSHOT_FOLDER")
