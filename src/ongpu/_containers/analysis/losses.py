"""Two ways in which an image ends up without CUDA, though no line asks for a CPU build."""

import re
from collections.abc import Iterator, Sequence

from ongpu._containers.analysis.contents import Contents, found_at
from ongpu._containers.files.shell import Command
from ongpu._model.finding import Finding
from ongpu._packages.nvidia import wheel_major
from ongpu._packages.wants import name_in

_TAKES_JAX = r"blackjax|chex|diffrax|dm-haiku|equinox|flax|jaxopt|numpyro|optax|orbax-checkpoint"


def loss_findings(contents: Contents, commands: Sequence[Command]) -> Iterator[Finding]:
    yield from _unnamed_jax(contents)
    yield from _removed_libraries(contents, commands)


def _unnamed_jax(contents: Contents) -> Iterator[Finding]:
    if contents.image.kind == "unknown" or contents.unread or any(part.framework == "jax" for part in contents.parts):
        return
    words = (word for one, _ in contents.installs if one.tool == "pip" and not one.is_bare for word in one.packages)
    taking = [word for word in words if re.fullmatch(_TAKES_JAX, name_in(word.value))]
    if taking and not any("cuda" in word.value for word in taking):
        yield found_at(
            taking[0],
            "cpu-only-build",
            f"{taking[0].shown} brings a JAX without its CUDA plugin",
            fix='Name "jax[cuda12]" or "jax[cuda13]" in the same command.',
            severity="warning" if contents.parts else "error",  # Beside another framework, it may not be meant to run.
            confidence="likely",
        )


def _removed_libraries(contents: Contents, commands: Sequence[Command]) -> Iterator[Finding]:
    for at, command in enumerate(commands):
        if "uninstall" not in command.argv:
            continue
        is_mended = any(install.command in commands[at + 1 :] for install, _ in contents.installs)
        word = next((word for word in command.words if wheel_major(name_in(word.value))), None)
        if word and any(part.brings_cuda for part in contents.parts):
            yield found_at(
                word,
                "cuda-library-missing",
                f"{word.shown} is removed, and a framework here may load it",
                fix="Keep it, or build the image and give its name to `ongpu container check`.",
                severity="warning" if is_mended or contents.image.cuda or contents.adds_cuda else "error",
                confidence="possible",
            )
