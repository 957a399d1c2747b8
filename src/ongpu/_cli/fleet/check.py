from pathlib import Path

import click

from ongpu._cli.fleet.output import fleet_options, present
from ongpu._cli.options import timeout_option
from ongpu._clusters.visit import Cluster
from ongpu._jobs.fleet import check
from ongpu._model.fleet import TIME_LIMIT, TIME_LIMIT_TO_PROVE
from ongpu._render.terminal import progress


@click.command("check")
@click.option("--slurm", is_flag=True, help="Reach the nodes through srun.")
@click.option("-p", "--partition", metavar="NAME", help="With --slurm: only this partition.")
@click.option("-w", "--nodelist", "--nodes", metavar="LIST", help="With --slurm: only these nodes, as in gpu[01-20].")
@click.option("--gres", metavar="GRES", help="With --slurm: ask for this, as in gpu:1. Default: every free GPU.")
@click.option("-i", "--inventory", type=click.Path(path_type=Path), metavar="FILE", help="Reach them through Ansible.")
@click.option("-l", "--limit", metavar="PATTERN", help="With --inventory: only these hosts or groups.")
@click.option("--prove", is_flag=True, help="Also run the driver's kernel on each GPU, and measure its bandwidth.")
@click.option("--save", metavar="DIR", help="Keep each node's snapshot here, for `fleet report`, `plan` and `up`.")
@timeout_option(f"The time limit for each node. Default: {TIME_LIMIT}, or {TIME_LIMIT_TO_PROVE} with --prove.")
@click.option("--parallel", type=click.IntRange(1, 256), default=32, metavar="N", help="Nodes at once. Default: 32.")
@fleet_options
@click.argument("options", nargs=-1, metavar="[-- ENGINE_OPTION...]")
def command(
    slurm: bool,
    partition: str | None,
    nodelist: str | None,
    gres: str | None,
    inventory: Path | None,
    limit: str | None,
    prove: bool,
    save: str | None,
    timeout: int | None,
    parallel: int,
    python: str | None,
    html: Path | None,
    as_json: bool,
    options: tuple[str, ...],
) -> int:
    """Diagnose every node of a cluster. The probe travels, so a node needs only a Python.

    Options after `--` go to srun or ansible-playbook. Exits 1 when a node is at fault, or could not be checked.

    \b
    Examples:
      ongpu fleet check --slurm --partition gpu --prove
      ongpu fleet check --slurm --nodelist 'gpu[01-20]' -- --account=lab
      ongpu fleet check --inventory hosts.ini --env /shared/train --save nodes/
    """
    if options and not options[0].startswith("-"):
        raise click.UsageError(f"{options[0]!r} is no option. Name nodes with --nodelist or --limit.")
    cluster: Cluster
    if slurm == (inventory is not None):
        raise click.UsageError("Give either --slurm or --inventory FILE.")
    if inventory is None:
        from ongpu._clusters.slurm import Slurm

        if limit:
            raise click.UsageError("--limit is for --inventory. With --slurm, give --nodelist.")
        cluster = Slurm(partition=partition, nodelist=nodelist, gres=gres, options=options)
    else:
        from ongpu._clusters.ansible import Ansible

        if partition or nodelist or gres:
            raise click.UsageError(
                "--partition, --nodelist and --gres are for --slurm. With --inventory, give --limit."
            )
        cluster = Ansible(inventory=inventory, limit=limit, options=options)
    timeout = timeout or (TIME_LIMIT_TO_PROVE if prove else TIME_LIMIT)
    fleet = check(cluster, prove=prove, env=python, save=save, timeout=timeout, parallel=parallel, progress=progress)
    return present(fleet, html, as_json=as_json)
