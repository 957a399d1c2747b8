import sys

import click

from ongpu._cli.options import emit, environment_option, json_option, timeout_option
from ongpu._model.bench import TIME_LIMIT


@click.command("bench")
@click.argument("frameworks", nargs=-1, metavar="[FRAMEWORK]...")
@click.option("--devices", metavar="LIST", help="Only these GPUs, by nvidia-smi's numbers or UUIDs: 0,2.")
@environment_option()
@timeout_option(
    f"The time limit for each framework's import, and for its measurements. Default: {TIME_LIMIT}.", TIME_LIMIT
)
@json_option
def command(frameworks: tuple[str, ...], devices: str | None, python: str | None, timeout: int, as_json: bool) -> int:
    """Show the GPU's facts, its bandwidth, and its speed against the CPU.

    Bandwidth is measured on every visible GPU, through the driver alone. On the first of them, each framework then
    runs an exp loop and a matrix product. FRAMEWORK is a package, or `driver` for the GPUs alone; with none, all that
    are installed are measured.

    \b
    Examples:
      ongpu bench                              the GPUs, and all that is installed
      ongpu bench driver --devices 1           only the facts and bandwidth of GPU 1
      ongpu bench torch --python ~/envs/train  one framework in another environment
    """
    from ongpu._jobs.bench import bench
    from ongpu._render.bench import benchmark_lines
    from ongpu._render.terminal import progress

    result = bench(frameworks, python=python, devices=devices, timeout=timeout, progress=progress)
    emit(result, benchmark_lines(result, bars=sys.stdout.isatty()), as_json=as_json)
    return 0 if result.ok else 1
