import os
import sys
from pathlib import Path
from typing import Any

import click

from ongpu._cli.options import Described, emit, json_option, python_option, target_options
from ongpu._cli.request_options import request_options
from ongpu._containers.writing.new_files import new_files, write_files
from ongpu._jobs.container.new import locked, planned
from ongpu._jobs.plan import python_version
from ongpu._render.container import new_lines
from ongpu._render.findings import finding_lines
from ongpu._render.plan import plan_lines
from ongpu._render.terminal import progress, show
from ongpu._requests.reading import build_request

_LOCK = "ongpu.lock"


@click.command("new")
@click.option(
    "--for",
    "--engine",
    "engine",
    type=click.Choice(["docker", "podman", "apptainer"], case_sensitive=False),
    default="docker",
    help="Docker (the default) and podman get a Dockerfile and compose.yaml, Apptainer a definition.",
)
@click.option("--lock", metavar="FILE", help=f"Install what this lock holds. Default, with no SPEC: {_LOCK} if here.")
@click.option("--base", metavar="IMAGE", help="Start from this image, which has the Python that --python names.")
@click.option("-o", "--output", default=".", metavar="DIR", help="The project's folder. Default: this one.")
@click.option(
    "--print", "--dry-run", "prints", is_flag=True, help="Print the Dockerfile or definition, and write nothing."
)
@click.option("--force", is_flag=True, help="Replace files that are there, and keep a backup of each.")
@request_options
@target_options
@python_option
@json_option
def command(
    engine: str,
    lock: str | None,
    base: str | None,
    output: str,
    prints: bool,
    force: bool,
    described: Described,
    python: str | None,
    as_json: bool,
    **asked: Any,
) -> int:
    """Write a small, layered Dockerfile and a Compose service, or an Apptainer definition, for the target GPU.

    The stack is the one that `ongpu plan` picks for the same SPECs, or the one in a lock. Exits 1 when nothing fits.

    \b
    Examples:
      ongpu container new torch torchvision --gpu "RTX 4090" --driver 570
      ongpu container new --lock ongpu.lock
      ongpu container new jax --for apptainer --machine node.json
    """
    is_asked = bool(asked["specs"] or asked["files"])
    if lock and (is_asked or python):
        raise click.UsageError("A lock decides the packages and the Python: give --lock alone, or leave it out.")
    if lock or (os.path.exists(_LOCK) and not (is_asked or python)):
        order = locked(Path(lock or _LOCK), described.machines() if any(described) else [])
    else:
        request = build_request(**asked, progress=progress)
        order = planned(request, described.machines(), python_version(python)[0], progress)
    folder, prints = Path(os.path.abspath("." if output == "-" else output)), prints or output == "-"
    new = new_files(order, folder, base=base, engine=engine)
    if not prints:
        for backup in write_files(new, folder, force=force):
            progress(f"The file that was replaced is kept as {backup}")
    if new.fits and prints and not as_json:
        click.echo(next(iter(new.files.values())), nl=False)
        show(finding_lines(new.findings), sys.stderr)
    else:
        emit(new, new_lines(new) if new.fits else plan_lines(new), as_json=as_json)
    return 0 if new.fits else 1
