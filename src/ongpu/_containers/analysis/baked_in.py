"""What an image must leave to the host: the driver, and the choice of GPUs."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from ongpu._containers.analysis.base_image import has_geforce
from ongpu._containers.analysis.contents import found_at
from ongpu._containers.files.dockerfile import BuildStage
from ongpu._containers.files.shell import Command
from ongpu._containers.files.source import UNKNOWN, Word
from ongpu._model.finding import Finding
from ongpu._model.target import Target
from ongpu._packages.images import image_rules

_DRIVER_PACKAGE = (
    r"(?:nvidia-(?:driver|open|utils|headless|dkms|compute-utils|[3-6]\d\d)|libnvidia-(?:compute|ml1)|libcuda1"
    r"|cuda-drivers|a?kmod-nvidia|xorg-x11-drv-nvidia)(?:[-:=\0].*)?"
)
_WITH_DRIVER = r"cuda(?:-runtime)?(?:-\d+-\d+)?(?:=.*)?"
_HIDING = {
    "CUDA_VISIBLE_DEVICES": ("gpu-hidden", r"(?!\d|GPU-|MIG-).*"),
    "NVIDIA_VISIBLE_DEVICES": ("container-no-gpu-access", r"void|none"),
    "NVIDIA_DRIVER_CAPABILITIES": ("container-no-gpu-access", r"(?!.*\b(?:compute|all)\b).+"),
}
FROM_HOST = "Remove it: the engine mounts the host's driver when the container starts."


def system_packages(command: Command) -> Sequence[Word]:
    is_install = command.program in ("apt", "apt-get", "yum", "dnf", "microdnf", "zypper") and "install" in command.argv
    return command.words if is_install else ()


def driver_findings(stage: BuildStage) -> Iterator[Finding]:
    cause, why = "driver-version-mismatch", "It must match the host's kernel module to the last digit."
    for command in stage.commands:
        for word in system_packages(command):
            if re.fullmatch(_DRIVER_PACKAGE, word.value):
                summary = f"The image installs a driver of its own, {word.shown}"
                yield found_at(word, cause, summary, why, fix=FROM_HOST, confidence="likely")
            elif re.fullmatch(_WITH_DRIVER, word.value):
                summary, fix = f"The package {word.shown} brings a driver with it", "Install cuda-toolkit in its place."
                yield found_at(word, cause, summary, why, fix=fix, severity="warning", confidence="likely")
        if installer := _driver_installer(command):
            yield found_at(installer, cause, "The image runs the driver's installer", why, fix=FROM_HOST)
    for word in stage.copied:
        if re.search(r"(?<!stubs/)(?<!compat/)\blib(?:cuda|nvidia-ml)\.so", word.value):
            summary = "The image holds a copy of a driver's library"
            yield found_at(word, cause, summary, why, fix=FROM_HOST, confidence="likely")


def _driver_installer(command: Command) -> Word | None:
    if command.program in ("wget", "curl", "rm", "chmod") or {"-x", "--extract-only"} & set(command.argv):
        return None
    return next((word for word in command.words[:2] if re.search(r"NVIDIA-Linux-.{0,80}\.run$", word.value)), None)


def stub_findings(stage: BuildStage, settings: Mapping[str, Word]) -> Iterator[Finding]:
    """A stub does harm once the loader finds it as libcuda.so.1, a name that the toolkit does not give it."""
    path = settings.get("LD_LIBRARY_PATH")
    folders = [posixpath.normpath(folder) for folder in value_of(path).split(":")]
    on_path = path if any(folder.endswith("/stubs") for folder in folders) else None
    listed = _stubs_in_loader_config(stage.commands)
    link = _stub_link(stage.commands)
    fix = "Give the stubs only to the linker, in LIBRARY_PATH, and remove any libcuda.so.1 that leads to one."
    if link and (on_path or listed or "/stubs" not in link.value):
        evidence = [f"{word.place}: {word.shown}" for word in (on_path, listed) if word]
        summary = "The toolkit's stub stands where the loader looks for the driver"
        yield found_at(link, "driver-stub", summary, *evidence, fix=fix, confidence="certain" if on_path else "likely")
    elif on_path:
        summary = "LD_LIBRARY_PATH has the toolkit's stubs, which a program that opens libcuda.so takes for the driver"
        yield found_at(on_path, "driver-stub", summary, fix=fix, severity="warning", confidence="likely")


def _stubs_in_loader_config(commands: Sequence[Command]) -> Word | None:
    for command in commands:
        if any("ld.so.conf" in output.value for output in command.outputs):
            for word in command.words:
                if "/stubs" in word.value:
                    return word
    return None


def _stub_link(commands: Sequence[Command]) -> Word | None:
    link = None
    for command in commands:
        if command.words and command.argv[-1].endswith("libcuda.so.1"):
            if command.program in ("ln", "cp") and "stubs" in " ".join(command.argv):
                link = command.words[-1]
            elif command.program in ("rm", "unlink"):
                link = None
    return link


def value_of(setting: Word | None) -> str:
    return setting.value.partition("=")[2] if setting else ""


def setting_findings(settings: Mapping[str, Word], targets: Sequence[Target]) -> Iterator[Finding]:
    hiding = dict(_HIDING)
    for rules in image_rules().values():
        for name, pattern in rules.cpu_settings.items():
            hiding[name] = ("device-not-selected", pattern)
    for name, (cause, pattern) in hiding.items():
        value = value_of(settings.get(name))
        if name in settings and UNKNOWN not in value and re.fullmatch(pattern, value):
            yield found_at(settings[name], cause, f"{name} keeps the work off the GPU", fix="Remove this setting.")
    path = settings.get("LD_LIBRARY_PATH")
    if path and re.search(r"cuda[^:]{0,40}/compat\b", path.value) and any(map(has_geforce, targets)):
        summary = "LD_LIBRARY_PATH puts CUDA's forward-compatibility driver first, and a GeForce cannot use it"
        fix = "Take the compat folder out of LD_LIBRARY_PATH."
        yield found_at(path, "compat-driver-unsupported", summary, fix=fix, confidence="likely")
