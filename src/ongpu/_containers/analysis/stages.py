"""Work out what a stage of a Dockerfile will hold."""

import re
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from ongpu._catalog.images import TENSORFLOW_IMAGES, Image, read_image
from ongpu._containers.analysis.baked_in import system_packages
from ongpu._containers.analysis.contents import Contents, Part, pin
from ongpu._containers.analysis.packages import brought_torch, library_pins, parts_of
from ongpu._containers.files.dockerfile import Copy, Dockerfile, Stage
from ongpu._containers.files.installs import Install, installs_of
from ongpu._containers.files.source import UNKNOWN, Word
from ongpu._packages.nvidia import wheel_major
from ongpu._packages.wants import name_in

LIBTENSORFLOW = r"libtensorflow(?:_jni)?-(cpu|gpu)(?![a-z])"
_LIBTORCH = r"libtorch/(?:nightly/|test/)?(?:cpu|cu\d+)/|libtorch-[\w-]{0,40}with(?:out)?-deps-"
_OWN_PYTHON = r"(?:python|pip)[23]\.\d+.*|conda|mamba|micromamba|pyenv|uv|.*[Mm]ini(?:conda|forge).*"
_CUDA_PACKAGE = r"(?:lib)?cudnn.*|cuda(?:-toolkit|toolkit|-libraries|-cudart|-\d|=|$).*|nvidia-(?:cuda-toolkit|cudnn).*"
_CUDA_DOWNLOAD = r"cuda_[\d._]{1,40}linux|cudnn-.{0,40}linux"
_OTHER_CPU_BUILD = r"(?:(?:faiss|xgboost|tf-nightly|vllm)-cpu|mxnet(?:-mkl)?|paddlepaddle|intel-tensorflow)(?![\w-])"
# Where a later stage finds what an earlier one installed.
_INSTALLED = r"^/$|lib|env|-packages|^/usr(?:/local)?/?$|conda|\.local|wheel|^/install|^/opt/?$"


def image_contents(base: Word) -> Contents:
    """What the name of an image tells by itself."""
    image = read_image(base.value)
    contents = Contents(base=base, image=image, python=image.python, parts=list(_image_parts(base, image)))
    if not contents.parts and re.search(r"(?<![a-z])cpu(?![a-z])", base.value):
        contents.other_cpu_builds.append(base)
    return contents


def stage_contents(dockerfile: Dockerfile, stage: Stage) -> Contents:
    contents = image_contents(stage.base)
    sources = dict.fromkeys(copy.stage for copy in stage.copies if _takes_packages(copy))
    for one in (*filter(None, sources), stage):
        contents.parts += _archives(one)
        for install in installs_of(dockerfile, one):
            contents.installs.append((install, read_image(one.base.value)))
            _add_install(contents, install)
        packages = [word for command in one.commands for word in system_packages(command)]
        contents.adds_cuda |= any(re.fullmatch(_CUDA_PACKAGE, word.value) for word in packages)
        contents.adds_cuda |= any(re.search(_CUDA_DOWNLOAD, word.value) for word in one.words)
        contents.adds_nvcc |= any(re.search(r"cuda-(?:nvcc|compiler)", word.value) for word in one.words)
        names = [*(word.value for word in packages), *(name for command in one.commands for name in command.argv[:2])]
        if any(re.fullmatch(_OWN_PYTHON, name.rpartition("/")[2]) for name in names):
            contents.python = contents.python if contents.image.repository == "python" and one is stage else None
    contents.platform = stage.platform
    if contents.image.kind in ("plain", "cuda") and not contents.unread:
        _add_dependencies(contents)
    contents.compiles = any(command.program == "cmake" for command in stage.commands)
    # PyTorch's wheels bring the libraries, and what is imported after it finds them loaded.
    has_torch = any(one.framework == "torch" and one.origin != "archive" for one in contents.parts)
    for part in contents.parts:
        part.brings_cuda |= has_torch and part.framework in ("onnxruntime", "cupy")
    return contents


def _takes_packages(copy: Copy) -> bool:
    """From a usual place, or one that holds an environment which that stage made."""
    commands = copy.stage.commands if copy.stage else []
    made = [f"{one.argv[-1]}/" for one in commands if {"venv", "virtualenv"} & set(one.argv)]
    folders = tuple(f"{word.value.rstrip('/')}/" for word in copy.sources)
    return any(re.search(_INSTALLED, one.value) for one in copy.sources) or any(one.startswith(folders) for one in made)


def _image_parts(base: Word, image: Image) -> Iterator[Part]:
    if image.kind == "unknown" and image.repository in TENSORFLOW_IMAGES:
        is_cpu = "gpu" not in image.tag and UNKNOWN not in image.tag
        yield Part(framework="tensorflow", origin="image", word=base, is_cpu=is_cpu, is_opaque=True)
    elif image.kind in ("tensorflow", "pytorch"):
        yield Part(
            framework=image.kind.removeprefix("py"),
            origin="image",
            word=base,
            specifier=pin(image.version),
            is_cpu=image.gpu_tag_at is not None,
            variant=image.cuda and "cu" + image.cuda.replace(".", ""),
            brings_cuda=True,
        )


def _archives(stage: Stage) -> Iterator[Part]:
    for framework, pattern in (("tensorflow", LIBTENSORFLOW), ("torch", _LIBTORCH)):
        words = [word for word in stage.words if re.search(pattern, word.value)]
        text = " ".join(word.value for word in words)
        version = re.search(r"(?:versions/|x86_64-|deps-)(\d+\.\d+\.\d+)", text)
        marks = r"libtensorflow\w*-(cpu|gpu)" if framework == "tensorflow" else r"(?:/|\+|%2[Bb])(cpu|cu\d+)\b"
        variants = set(re.findall(marks, text))
        if words:
            yield Part(
                framework=framework,
                origin="archive",
                word=words[0],
                words=words,
                specifier=pin(version and version[1]),
                is_cpu="cpu" in variants,
                variant=min(variants, default=None) if framework == "torch" else None,
                brings_cuda=framework == "torch",
                is_opaque=not version or not variants or "nightly" in text,
                is_alternative=len(variants) > 1 and any(command.is_conditional for command in stage.commands),
            )


def _add_install(contents: Contents, install: Install) -> None:
    contents.unread += install.unread
    contents.other_cpu_builds += [word for word in install.packages if re.match(_OTHER_CPU_BUILD, word.value)]
    contents.libraries += library_pins(install)
    contents.adds_cuda |= any(re.fullmatch(_CUDA_PACKAGE, word.value) for word in install.packages)
    for part in parts_of(install):
        is_in_base = contents.image.kind == "unknown" and part.framework in contents.image.repository
        same = [one for one in contents.parts if one.framework == part.framework and one.origin != "archive"]
        earlier = same[-1] if same else None
        if earlier is None:
            part.is_opaque |= is_in_base
            part.is_cpu &= not is_in_base or "cpu" in part.word.value
            contents.parts.append(part)
        elif install.command.is_conditional and (earlier.is_cpu, earlier.variant) != (part.is_cpu, part.variant):
            earlier.is_alternative = True
        elif _keeps(earlier, part, install):
            earlier.words += part.words
        elif earlier.origin == "image" and earlier.is_cpu:
            contents.parts.append(part)  # The image is to be converted all the same.
        else:
            contents.parts[contents.parts.index(earlier)] = part


def _add_dependencies(contents: Contents) -> None:
    """What comes unnamed and what --no-deps keeps out, where all that is installed is known."""
    installs = [install for install, _ in contents.installs]
    torch = brought_torch(installs)
    if torch and all(part.framework != "torch" for part in contents.parts):
        contents.parts.append(torch)
    named = [word for install in installs for word in install.packages]
    if not contents.parts:  # A project's own needs may hold a framework.
        contents.unread += [word for word in named if re.match(r"[./]|git\+", word.value)]
    if not (
        torch or contents.image.cuda or contents.adds_cuda or any(wheel_major(name_in(one.value)) for one in named)
    ):
        for part in (one for one in contents.parts if one.origin == "pip" and one.brings_cuda):
            words = set(part.words)
            own = (one for one in installs if one is part.install or words.intersection(one.packages))
            part.lacks_dependencies = all(one.is_bare for one in own)


def _keeps(earlier: Part, later: Part, install: Install) -> bool:
    """Whether the installer finds the later requirement met, and changes nothing."""
    is_there = earlier.origin == "image" or later.companions.keys() <= earlier.companions.keys()
    if later.companions and later.is_cpu > earlier.is_cpu and (install.replaces or not is_there):
        return False  # A companion's CPU build pins that of PyTorch.
    if not later.name:  # Only a companion or an index is named, or the plugin that gives JAX its CUDA.
        return later.framework != "jax" or later.is_cpu
    is_same_kind = (later.name, later.is_cpu, later.variant) == (earlier.name, earlier.is_cpu, earlier.variant)
    has_one_name = later.framework in ("torch", "jax") or not later.is_cpu
    is_vague = has_one_name and later.name == later.framework and not re.search(r"[+\[]", later.word.value)
    is_replaced = install.replaces and (later.framework == "torch" or later.specifier != earlier.specifier)
    if is_replaced or not (is_same_kind or is_vague) or later.brings_cuda > earlier.brings_cuda:
        return False
    version = earlier.specifier[2:].removesuffix(".*") if re.fullmatch(r"==[\d.*]+", earlier.specifier) else "9999"
    return version in SpecifierSet(later.specifier)
