"""The base image's CUDA: against the driver, the card, and the frameworks that rely on it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ongpu._catalog import cuda
from ongpu._catalog.images import Image, cuda_images, read_image, tables
from ongpu._containers.analysis.builds import Builds
from ongpu._containers.analysis.contents import Contents, Part, found_at, pin
from ongpu._containers.files.source import Word
from ongpu._model.finding import Finding
from ongpu._model.target import Target
from ongpu._model.versions import version_key
from ongpu._packages.builds import Build
from ongpu._resolve import fit
from ongpu._resolve.problem import Misfit

_PROCESSORS = {"amd64": "x86_64", "x86_64": "x86_64", "arm64": "aarch64", "aarch64": "aarch64"}


class Need(NamedTuple):
    """What a framework takes from the base image."""

    part: Part
    cuda: str
    cudnn: str | None
    compiler: bool = False

    def __str__(self) -> str:
        return f"CUDA {self.cuda}" + (f" and cuDNN {self.cudnn}" if self.cudnn else "") + " with nvcc" * self.compiler

    def is_met_by(self, image: Image) -> bool:
        """From CUDA 11.1 on, the libraries keep their names throughout a major version."""
        have, need = version_key(image.cuda or ""), version_key(self.cuda)
        is_loose = min(have, need) > (11, 0) or (self.part.framework == "onnxruntime" and need == (11, 0))
        is_alike = have[:1] == need[:1] if is_loose else have == need
        has_tools = image.flavour == "devel" if self.compiler else image.flavour != "base"
        return is_alike and has_tools and self.cudnn in (None, image.cudnn)


def needs_of(contents: Contents, builds: Builds) -> list[Need]:
    needs = []
    for part in contents.parts if not contents.adds_cuda else ():
        needs_compiler = part.framework == "torch" and part.origin == "archive" and contents.compiles
        if part.is_cpu or part.is_opaque or part.is_alternative or (part.brings_cuda and not needs_compiler):
            continue
        if (build := builds.installed(part)) and build.cuda:
            needs.append(Need(part, build.cuda, _cudnn_of(part, build), needs_compiler))
    return needs


def _cudnn_of(part: Part, build: Build) -> str | None:
    if part.framework in ("torch", "cupy"):
        return None
    named = build.toolkit.cudnn.version if build.toolkit and build.toolkit.cudnn else build.release.cudnn
    return str(version_key(named)[0]) if named else "8" if build.cuda_major == 11 else "9"


def image_misfit(image: Image, targets: Sequence[Target]) -> Misfit | None:
    """Why the image's own CUDA cannot run."""
    if not image.cuda:
        return None
    strangers = [card for card in fit.cards(targets) if not cuda.knows_generation(image.cuda, card[1].capability)]
    return fit.unknown_gpu_misfit(image.cuda, strangers, targets) or fit.driver_misfit(image.cuda, targets)


def refusing(image: Image, targets: Sequence[Target]) -> list[Target]:
    """NVIDIA's images state their CUDA as a requirement, and the container toolkit holds the driver to it."""
    wanted = version_key(image.cuda or "") if image.kind == "cuda" or image.flavour == "devel" else ()
    return [one for one in targets if (known := cuda.driver_cuda(one)) and version_key(known)[:2] < wanted]


def is_surely_refused(image: Image, targets: Sequence[Target]) -> bool:
    """The requirement has exceptions for some brands of card on some branches of the driver."""
    is_recent = version_key(image.cuda or "") >= version_key(tables().geforce_exempt_before)
    for target in refusing(image, targets):
        if cuda.driver_runs(image.cuda or "", target) is False or (is_recent and has_geforce(target)):
            return True
    return False


def has_geforce(target: Target) -> bool:
    return any(re.search(r"(?i)geforce|titan", gpu.name) for gpu in target.gpus)


def fitting_base(image: Image, needs: Sequence[Need], targets: Sequence[Target]) -> str | None:
    """A listed nvidia/cuda image on the same Ubuntu: the nearest to what is needed, or to what is there."""
    flavour = "devel" if any(one.compiler for one in needs) else image.flavour or "runtime"
    flavour = "runtime" if needs and flavour == "base" else flavour
    with_cudnn = bool(image.cudnn) or any(one.cudnn for one in needs)
    named = {name: read_image(name) for name in cuda_images(image.ubuntu or "", flavour, with_cudnn=with_cudnn)}
    able = [name for name, one in named.items() if all(need.is_met_by(one) for need in needs)]
    able = [name for name in able if not image_misfit(named[name], targets)]
    able = [name for name in able if not refusing(named[name], targets)] or able
    aim = max(version_key(one) for one in (*(need.cuda for need in needs), image.cuda or ""))
    return next((name for name in able if version_key(named[name].cuda or "") >= aim), able[-1] if able else None)


def base_findings(contents: Contents, builds: Builds, settings: Mapping[str, Word]) -> Iterator[Finding]:
    image, base, targets = contents.image, contents.base, builds.targets
    needs = needs_of(contents, builds)
    better = fitting_base(image, needs, targets)
    better = None if better and read_image(better).tag == image.tag else better
    change = f"Start from {better}." if better else "Start from an image whose CUDA fits the GPU and the driver."
    misfit = image_misfit(image, targets) if image.kind == "cuda" else None
    is_used = bool(needs) or not contents.parts
    is_enforced = "NVIDIA_DISABLE_REQUIRE" not in settings
    if misfit and (is_used or (misfit.cause == "driver-too-old" and is_enforced)):
        yield found_at(base, misfit.cause, f"The base image {misfit.reason}", fix=change)
    elif misfit:
        summary = f"The base image {misfit.reason}. Only what brings its own CUDA can run"
        yield found_at(base, misfit.cause, summary, fix=change, severity="warning")
    elif is_enforced and (old := refusing(image, targets)):
        yield found_at(
            base,
            "driver-too-old",
            f"The base image asks for a driver with CUDA {image.cuda}, and this one has {cuda.driver_cuda(old[0])}",
            f'NVIDIA\'s container toolkit refuses it with "unsatisfied condition: cuda>={image.cuda}", except for '
            "some cards on some branches of the driver.",
            fix=f"{change} Or set NVIDIA_DISABLE_REQUIRE=1, and rely on CUDA's minor version compatibility.",
            severity="error" if is_surely_refused(image, targets) else "warning",
            confidence="likely",
        )
    for need in needs:
        yield from _unmet(need, contents, builds, better)
    if contents.platform:
        yield from _emulated(contents.platform, targets)


def _emulated(platform: Word, targets: Sequence[Target]) -> Iterator[Finding]:
    arch = next((_PROCESSORS[one] for one in platform.value.split("/") if one in _PROCESSORS), None)
    if arch and (other := next((one for one in targets if one.arch != arch), None)):
        summary = f"The image is for {arch}, and an emulated container cannot load the host's driver for {other.arch}"
        yield found_at(platform, "python-unsupported", summary, fix="Build or pull it for the target's platform.")


def provided(contents: Contents, builds: Builds) -> Image:
    """The base image, with the CUDA that TensorFlow's images hold and do not name."""
    image = contents.image
    if image.kind != "tensorflow" or image.gpu_tag_at is not None:
        return image
    own = Part(framework="tensorflow", origin="image", word=contents.base, specifier=pin(image.version))
    build = builds.installed(own)
    return replace(image, cuda=build.cuda, cudnn=_cudnn_of(own, build)) if build else replace(image, kind="unknown")


def _unmet(need: Need, contents: Contents, builds: Builds, better: str | None) -> Iterator[Finding]:
    image, part = provided(contents, builds), need.part
    if image.kind == "unknown":
        summary = f"{part.label} needs {need} from the base image, of which nothing is known"
        yield found_at(part.word, "could-not-check", summary, severity="warning")
    elif not need.is_met_by(image):
        cudnn = f"cuDNN {image.cudnn}" if image.cudnn else "no cuDNN"
        has = f"CUDA {image.cuda} ({image.flavour or 'runtime'}) and {cudnn}"
        where = f"{contents.base.place}: {contents.base.shown} has {has if image.cuda else 'no CUDA'}"
        fix = (
            f"Start from {better}." if better else f"Start from an image with {need}; `ongpu container new` writes one."
        )
        cause = "nvcc-missing" if need.compiler else "cuda-library-missing"
        summary = f"{part.label} needs {need}, which the base image lacks"
        yield found_at(part.word, cause, summary, where, fix=fix, confidence="likely")
