"""The engines by name, and the one that has an image."""

from ongpu._containers.engines.apptainer import Apptainer, is_image
from ongpu._containers.engines.docker import DockerEngine, Podman
from ongpu._containers.engines.engine import Engine
from ongpu._containers.engines.front_ends import Compose, HaskellStack
from ongpu._model.container import Image
from ongpu._model.errors import InputError, OngpuError

ENGINES: dict[str, Engine] = {engine.name: engine for engine in (DockerEngine(), Podman(), Apptainer())}
ENGINES |= {"compose": Compose(), "stack": HaskellStack()}


def find_image(name: str, engine: str | None = None) -> tuple[Engine, Image]:
    """Find a local image in `engine`, or else in the first that is installed and has it. Nothing is pulled."""
    if not name.strip() or not name.isprintable():
        raise InputError(f"{name[:80]!r} is not an image's name.", "Give one such as pytorch/pytorch:latest.")
    usual = ["apptainer"] if is_image(name) or name.endswith(".sif") else ["docker", "podman"]
    wanted = [ENGINES[name] for name in ([engine] if engine else usual)]
    installed = [runner for runner in wanted if runner.is_installed]
    if not installed:
        names = " or ".join(runner.program for runner in wanted)
        raise InputError(f"There is no {names} on PATH, so the image {name} cannot be read.", "Install an engine.")
    answered, failures = [], []
    for runner in installed:
        try:
            if image := runner.image(name):
                return runner, image
            answered.append(runner.program)
        except OngpuError as error:
            failures.append(error)
    if not answered:
        raise failures[0]
    lines = [f"There is no local image {name} in {' or '.join(answered)}.", *(error.message for error in failures)]
    raise InputError("\n".join(lines), "Check the name, or build or pull it first: ongpu pulls nothing.")
