"""An environment that all nodes mount. Its binaries are read once, here, and judged against each node."""

from ongpu._diagnose.fleet.node import SharedEnvironment
from ongpu._model.errors import InputError


def read_shared(env: str | None, snapshots: str | None) -> SharedEnvironment | None:
    if env is None:
        return None
    from ongpu._collect.installations.reading import survey_environment
    from ongpu._collect.interpreters import find_interpreter

    try:
        environment = survey_environment(find_interpreter(env))
    except InputError as error:
        raise InputError(error.message, "Give --env an environment that this machine and the nodes share.") from None
    return SharedEnvironment(environment, snapshots or "SNAPSHOT_FOLDER")
