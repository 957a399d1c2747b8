"""Two ways in which an image ends up without CUDA, though no line asks for a CPU build."""

from collections.abc import Iterator, Sequence

from ongpu._containers.analysis.contents import ImageContents, found_at
from ongpu._containers.analysis.packages import with_dependencies
from ongpu._containers.files.shell import Command
from ongpu._model.finding import Finding
from ongpu._packages.images import image_rules
from ongpu._packages.nvidia import WHEEL_MAJORS, wheel_major
from ongpu._packages.registry import frameworks
from ongpu._packages.wants import name_in


def loss_findings(contents: ImageContents, commands: Sequence[Command]) -> Iterator[Finding]:
    yield from _missing_plugins(contents)
    yield from _removed_libraries(contents, commands)


def _missing_plugins(contents: ImageContents) -> Iterator[Finding]:
    """A framework that comes unnamed, as a dependency, comes without its CUDA plugin."""
    if contents.image.kind == "unknown" or contents.unread:
        return
    packages = [word for word, _ in with_dependencies(install for install, _ in contents.installs)]
    for name, rules in image_rules().items():
        if not rules.plugin_extra or any(part.framework == name for part in contents.parts):
            continue
        dependents = [word for word in packages if name_in(word.value) in rules.dependents]
        if dependents and not any("cuda" in word.value for word in dependents):
            choices = " or ".join(f'"{name}[{rules.plugin_extra.format(major)}]"' for major in WHEEL_MAJORS[-2:])
            yield found_at(
                dependents[0],
                "cpu-only-build",
                f"{dependents[0].shown} brings a {frameworks()[name].title} without its CUDA plugin",
                fix=f"Name {choices} in the same command.",
                severity="warning" if contents.parts else "error",  # Beside another framework, it may be idle.
                confidence="likely",
            )


def _removed_libraries(contents: ImageContents, commands: Sequence[Command]) -> Iterator[Finding]:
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
