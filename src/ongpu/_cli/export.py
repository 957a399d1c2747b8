import os
import sys
from pathlib import Path

import click

from ongpu._cli.options import json_option
from ongpu._cli.up import lock_option


@click.command("export")
@lock_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["requirements.txt", "pylock.toml"], case_sensitive=False),
    help="Default: by the name of --output, else requirements.txt.",
)
@click.option("-o", "--output", metavar="FILE", help="Write to this file, not to stdout.")
@click.option("--offline", is_flag=True, help="For pylock.toml: use no network.")
@click.option("-f", "--find-links", multiple=True, metavar="DIR", help="For pylock.toml: also look for wheels here.")
@json_option
def command(
    lock: str, format_name: str | None, output: str | None, offline: bool, find_links: tuple[str, ...], as_json: bool
) -> int:
    """Write a lock file as requirements.txt or pylock.toml, with its hashes.

    What such a file cannot carry is said, with the line that makes up for it.

    \b
    Examples:
      ongpu export -o requirements.lock.txt
      ongpu export -o pylock.toml
    """
    from ongpu._jobs.export import export
    from ongpu._render.json_output import show_json
    from ongpu._render.terminal import WARN, show, styled

    path = Path(os.path.expanduser(output)).absolute() if output and output != "-" else None
    if path and os.path.realpath(path) == os.path.realpath(os.path.expanduser(lock)):
        raise click.UsageError("--output names the lock itself.")
    exported = export(lock, format_name, path, offline=offline, find_links=find_links)
    if as_json:
        show_json(exported)
    elif not path:
        click.echo(exported.text, nl=False)
    if not as_json and (path or not sys.stdout.isatty()):  # Nobody sees the comments of a file.
        for lack in exported.lacks:
            show(
                [[WARN, lack.what], *([["    ", styled(lack.command, "command")]] if lack.command else [])], sys.stderr
            )
    return 0
