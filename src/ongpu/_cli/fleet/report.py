from pathlib import Path

import click

from ongpu._cli.fleet.output import fleet_options, present
from ongpu._clusters.saved import passed_over
from ongpu._jobs.fleet import report
from ongpu._render.terminal import progress
from ongpu._system.words import first_few


@click.command("report")
@click.argument("paths", nargs=-1, required=True, metavar="SNAPSHOT_OR_FOLDER...")
@fleet_options
def command(paths: tuple[str, ...], python: str | None, html: Path | None, as_json: bool) -> int:
    """Diagnose a fleet from saved snapshots: alike nodes grouped, the odd ones first, and findings merged.

    A node is named after its file, and a damaged file is an unreadable node. Exits 1 when a node is at fault or
    unreadable.

    \b
    Examples:
      ongpu fleet report nodes/
      ongpu fleet report nodes/ --env /shared/train --html fleet.html
    """
    fleet = report(paths, env=python)
    if others := list(map(str, passed_over(paths))):
        progress(f"Not read: {first_few(others, 1)}. Of a folder, only its own .json files are; name any other.")
    return present(fleet, html, as_json=as_json)
