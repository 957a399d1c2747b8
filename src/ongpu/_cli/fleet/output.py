"""What `check` and `report` share."""

from pathlib import Path

import click

from ongpu._cli.options import bundle, emit, environment_option, json_option
from ongpu._model.errors import OngpuError
from ongpu._model.fleet import Fleet
from ongpu._render.fleet import fleet_lines
from ongpu._render.terminal import progress
from ongpu._system.files import write_atomically


def _in_a_folder(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Known before the nodes are visited, so that no result is lost to a slip."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


fleet_options = bundle(
    environment_option("Also judge this shared environment on each node.", with_kernel=False),
    click.option(
        "--html",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        callback=_in_a_folder,
        metavar="FILE",
        help="Also write one self-contained page.",
    ),
    json_option,
)


def present(fleet: Fleet, html: Path | None, *, as_json: bool) -> int:
    """The exit code."""
    if html:
        from ongpu._render.fleet_page import fleet_page

        try:
            write_atomically(html, fleet_page(fleet).encode())
        except OSError as error:
            message = f"Cannot write {html}: {error.strerror}."
            raise OngpuError(message, "Give --html another path.", fleet.findings) from None
        progress(f"Wrote {html}")
    emit(fleet, fleet_lines(fleet), as_json=as_json)
    return 0 if fleet.ok else 1
