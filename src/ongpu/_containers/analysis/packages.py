"""The frameworks that one pip or conda command installs."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ongpu._catalog.markers import marker_environment
from ongpu._containers.analysis.contents import Part
from ongpu._containers.files.installs import Install
from ongpu._containers.files.source import UNKNOWN, Word
from ongpu._model.errors import InputError
from ongpu._packages.nvidia import wheel_major
from ongpu._packages.registry import frameworks
from ongpu._packages.wants import chosen_framework, name_in
from ongpu._requests.conda_names import wheel_name
from ongpu._requests.conda_spec import parse_spec, pip_specifier

# PyTorch's name for a build: in a local version, in an index's address, or alone.
VARIANT = (
    r"(?:^|(?<=[+/])|(?<=%2[Bb]))(?:cpu(?:[.-]cxx11[.-]abi)?|cu\d{2,3}|rocm[\d.]*\d|xpu)(?=$|[/\s;-]|\.zip|\.html)"
)
_JUDGED = ("torch", "tensorflow", "jax", "onnxruntime", "cupy")
_LONGEST = 1024
# Well-known packages that install PyTorch: its newest release, or one that they pin.
_TAKES_TORCH = (
    r"accelerate|bitsandbytes|deepspeed|easyocr|fastai|kornia|open-clip-torch|openai-whisper|peft|timm|torchmetrics"
    r"|(?:pytorch-)?lightning|sentence-transformers|ultralytics"
)
_PINS_TORCH = r"sglang|unsloth|vllm|whisperx|xformers"


class Named(NamedTuple):
    """A framework's distribution, plugin or companion in a command."""

    word: Word
    name: str
    specifier: str = ""
    extras: str = ""  # For conda, its build.
    is_opaque: bool = False


def parts_of(install: Install) -> Iterator[Part]:
    read = _conda_package if install.tool == "conda" else _pip_package
    named = [one for word in install.packages if len(word.value) <= _LONGEST and (one := read(word))]
    for framework in _JUDGED:
        own = [one for one in named if (found := chosen_framework(one.name)) and found.name == framework]
        part = _part(framework, own, install)
        if part and install.tool == "conda":
            yield _from_conda(part, own, install)
        elif part and framework == "torch":
            yield _torch(part, own, install)
        elif part:
            yield _from_pip(part, own)


def brought_torch(installs: Iterable[Install]) -> Part | None:
    """The PyTorch that comes unnamed, as a dependency."""
    words = [(word, one) for one in installs if one.tool == "pip" and not one.is_bare for word in one.packages]
    pinning = [(word, one) for word, one in words if re.fullmatch(_PINS_TORCH, name_in(word.value))]
    taking = [
        (word, one) for word, one in words if re.fullmatch(_TAKES_TORCH, name_in(word.value)) or "[torch]" in word.value
    ]
    if not (pinning or taking):
        return None
    word, install = (pinning or taking)[0]
    return Part(framework="torch", origin="pip", word=word, brings_cuda=True, is_opaque=bool(pinning), install=install)


def library_pins(install: Install) -> Iterator[str]:
    for word in install.packages:
        if wheel_major(name_in(word.value)) and (one := _pip_package(word)) and one.specifier:
            yield one.name + one.specifier


def _pip_package(word: Word) -> Named | None:
    if wheel := re.search(r"([\w.]+)-(\d[\w.]*)[^/]*\.whl(?:#.*)?$", word.value):
        return Named(word, canonicalize_name(wheel[1]), is_opaque=True)
    name = name_in(word.value)
    if not (chosen_framework(name) or wheel_major(name)):
        return None
    if UNKNOWN in word.value:
        return Named(word, name, extras=word.value, is_opaque=True)
    try:
        requirement = Requirement(word.value)
        if requirement.marker and not requirement.marker.evaluate(marker_environment("linux-x86_64", "3.12")):
            return None
        specifier = str(SpecifierSet(re.sub(r"\+[\w.]+", "", str(requirement.specifier).replace("===", "=="))))
    except (InvalidRequirement, RecursionError, ValueError):
        return Named(word, name, is_opaque=True)
    return Named(word, name, specifier, ",".join(sorted(requirement.extras)).lower(), bool(requirement.url))


def _conda_package(word: Word) -> Named | None:
    try:
        spec = parse_spec(word.value)
    except InputError:
        return None
    return Named(word, wheel_name(spec.name), pip_specifier(spec) or "", spec.build)


def _part(framework: str, own: list[Named], install: Install) -> Part | None:
    """PyTorch's index is named only for PyTorch's sake, also when that comes as another package's dependency."""
    known = frameworks()[framework]
    mains = [one for one in own if one.name in known.distributions]
    indexes = [one.word for one in install.indexes if framework == "torch" and _is_torch_index(one.word)]
    if not (own or indexes):
        return None
    main = max(mains, key=lambda one: "gpu" in one.name, default=None)
    return Part(
        framework=framework,
        origin=install.tool,
        word=main.word if main else own[0].word if own else indexes[0],
        words=[*(one.word for one in own), *indexes],
        name=main.name if main else "",
        specifier=main.specifier if main else "",
        companions={one.name: one.specifier for one in own if one.name in known.companions},
        is_opaque=any(one.is_opaque for one in own),
        install=install,
    )


def _is_torch_index(word: Word) -> bool:
    return bool(re.search(VARIANT, word.value) and re.search(r"^\w+$|torch|/whl/", word.value))


def _torch(part: Part, own: list[Named], install: Install) -> Part:
    variants = [found[0] for word in part.words if (found := re.search(VARIANT, word.value))]
    is_exact = any(re.search(VARIANT, one.word.value) for one in own)
    is_only = any(one.is_only and one.word in part.words for one in install.indexes)
    part.variant = variants[0] if variants else None
    part.is_cpu = part.variant is not None and not part.variant.startswith("cu")
    part.is_variant_optional = not (is_exact or is_only)
    part.is_opaque |= any(re.search(f"torch.{{0,80}}(?:nightly|{UNKNOWN})", one.word.value) for one in install.indexes)
    part.brings_cuda = True
    return part


def _from_pip(part: Part, own: list[Named]) -> Part:
    said = " ".join(f"{one.name}[{one.extras}] {one.word.value}" for one in own).lower()
    major = re.search(r"cuda(1\d)", said)
    part.cuda_major = int(major[1]) if major else None
    part.brings_cuda = bool(re.search(r"\[[^\]]*(?:cuda|ctk)", said)) and "local" not in said
    if part.framework == "tensorflow":
        # Before 2.1 the GPU build had a name of its own, but for one release.
        is_old = re.search(r"(?:==|~=)(?:[01]\b|2\.0\b)|<=?(?:[01]\b|2(?:\.0)*(?:,|$))", part.specifier)
        is_old_cpu = part.name == "tensorflow" and is_old and part.specifier not in ("==1.15", "==1.15.0")
        part.is_cpu = part.name == "tensorflow-cpu" or "/cpu/" in said or bool(is_old_cpu)
    elif part.framework == "jax":
        part.is_cpu = not re.search(r"cuda|gpu", said) and not part.is_opaque
    elif part.framework == "onnxruntime":
        part.is_cpu = part.name == "onnxruntime"
    return part


def _from_conda(part: Part, own: list[Named], install: Install) -> Part:
    """conda brings CUDA along. Which build it picks is known only where the command says."""
    words = [one.word for one in own]
    cpu_marks = [word for word in words if "cpu" in word.value]
    cuda = None
    for word in install.packages if part.framework == "torch" else ():
        cpu_marks += [word] if word.value.rpartition(":")[2] == "cpuonly" else []
        cuda = cuda or re.search(r"(?:pytorch-cuda|cudatoolkit)==?(\d+)\.(\d)", word.value)
    part.words = list(dict.fromkeys([*words, *cpu_marks]))
    part.is_cpu, part.brings_cuda = bool(cpu_marks), True
    part.variant = cuda and f"cu{cuda[1]}{cuda[2]}"
    part.is_opaque = not cuda
    return part
