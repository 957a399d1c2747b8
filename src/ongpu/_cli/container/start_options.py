"""Options of the verbs that start a container, or say how to."""

import click

from ongpu._cli.options import bundle

RUNNER_NAMES = ("docker", "podman", "apptainer")  # Those of `_containers.engines.registry`, which is slow to import.

engine_option = click.option(
    "--engine",
    type=click.Choice(RUNNER_NAMES, case_sensitive=False),
    help="The engine for the image. Default: the one that has it.",
)

image_options = bundle(
    click.option("--image", metavar="IMAGE", help="Look inside this local image, which needs no ongpu and no Python."),
    engine_option,
)

access_options = bundle(
    click.option("--devices", metavar="LIST", help="The GPUs to give, as nvidia-smi numbers them: 0,2. Default: all."),
    click.option("--cpu", is_flag=True, help="Hide every GPU from the same image."),
    click.option(
        "--via",
        type=click.Choice(["gpus", "cdi", "runtime", "mounts", "nv"], case_sensitive=False),
        help="The way to the GPU. Default: the best that works.",
    ),
)


def check_access_options(devices: str | None, *, cpu: bool) -> None:
    if cpu and devices is not None:
        raise click.UsageError("--cpu turns the GPUs off, so it cannot be given with --devices.")


def check_image_options(image: str | None, engine: str | None) -> None:
    if engine and image is None:
        raise click.UsageError("--engine says where --image is: give both.")
