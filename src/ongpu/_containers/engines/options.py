"""Read the user's own options for a container."""

import os
import re
from collections.abc import Sequence

from ongpu._model.container import Mount, Options
from ongpu._model.errors import InputError

_VOLUME_OPTION = r"(?:r[ow]|[zZUO]|cached|delegated|consistent|nocopy|r?(?:shared|slave|private)|no(?:exec|suid|dev))"


def read_options(volumes: Sequence[str], variables: Sequence[str], workdir: str | None, args: Sequence[str]) -> Options:
    """Read them as Docker takes them. A variable with no value gets the one that it has here."""
    settings = [text.partition("=") for text in variables]
    if any(not name for name, _, _ in settings):
        raise InputError("--env has no name before its =.", "Give NAME=VALUE, or NAME to pass a variable on.")
    return Options(
        args=list(args),
        env={name: value for name, is_given, value in settings if is_given},
        inherited=[name for name, is_given, _ in settings if not is_given and name in os.environ],
        mounts=list(map(_read_volume, volumes)),
        workdir=workdir,
    )


def _read_volume(text: str) -> Mount:
    paths = text.removesuffix(":ro").removesuffix(":rw")
    source, found, target = paths.rpartition(":/")
    given = f"--volume {text[:200]!r}"
    if not (source and found):
        raise InputError(f"{given} is not SOURCE:/TARGET.", "Give one such as .:/work or data:/data:ro.")
    if re.search(rf":{_VOLUME_OPTION}(?:,{_VOLUME_OPTION})*$", target):
        raise InputError(f"{given} has options other than ro and rw.", "Give it as --engine-arg=--volume=...")
    if not os.path.exists(source):  # Docker would make an empty folder, owned by root.
        raise InputError(f"There is no {source} to mount.", "Check the path. A named volume goes in --engine-arg.")
    return Mount(source=os.path.abspath(source), target=f"/{target}", read_only=text.endswith(":ro"))
