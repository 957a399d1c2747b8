import sys

import click

from ongpu._cli.container.options import RUNNER_NAMES, access_options
from ongpu._cli.options import Described, check_access_options, emit, json_option, target_options
from ongpu._model.container import Way
from ongpu._render.terminal import show


@click.command("args")
@click.option(
    "--for",
    "--engine",
    "engine",
    type=click.Choice([*RUNNER_NAMES, "compose", "stack"], case_sensitive=False),
    required=True,
    help="What takes the arguments.",
)
@access_options
@target_options
@json_option
def command(engine: str, devices: str | None, cpu: bool, via: Way | None, described: Described, as_json: bool) -> int:
    """Print the arguments that give a container the GPU, for the engine and version at hand.

    Where NVIDIA's Container Toolkit is missing or out of date, they name the device nodes and the driver's files
    themselves. For Compose they are lines of a service. Remarks go to stderr.

    \b
    Examples:
      podman run $(ongpu container args --for podman) IMAGE
      stack --docker --docker-run-args "$(ongpu container args --for stack)" build
      ongpu container args --for docker --devices 0,2
      ongpu container args --for compose --gpu h100
    """
    from ongpu._containers.engines.access import AccessRequest, arguments
    from ongpu._model.finding import has_error
    from ongpu._render.container import remark_lines

    check_access_options(devices, cpu=cpu)
    machines = [] if described.is_here else described.machines()
    if len(machines) > 1 and described.machine_files:
        raise click.UsageError("The arguments differ from one machine to the next: give one.")
    found = arguments(engine, AccessRequest(devices=devices, cpu=cpu, via=via), machines[0] if machines else None)
    emit(found, found.text.split("\n"), as_json=as_json)
    if not as_json:
        show(remark_lines(found, engine), sys.stderr)
    return int(has_error(found.findings))
