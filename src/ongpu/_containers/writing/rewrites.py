"""What each CPU build becomes. Every name that is written comes from the catalog."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ongpu._catalog.cuda import driver_cuda
from ongpu._catalog.images import pytorch_tag, read_image
from ongpu._containers.analysis.base_image import (
    Need,
    fitting_base,
    image_misfit,
    is_surely_refused,
    needs_of,
    provided,
)
from ongpu._containers.analysis.builds import Builds, variant_of
from ongpu._containers.analysis.contents import Contents, Part
from ongpu._containers.analysis.packages import VARIANT
from ongpu._containers.analysis.stages import LIBTENSORFLOW
from ongpu._containers.files.source import Word
from ongpu._containers.writing.splices import Obstacle, Rewrite, Splice, becoming, beside, replacing
from ongpu._model.target import Target
from ongpu._model.versions import version_key
from ongpu._packages.builds import Build
from ongpu._packages.wants import name_in

_BY_HAND = "Choose a GPU build by hand; `ongpu plan {}` names one that fits."
_ON_PYTORCH_CHANNEL = "<2.6"
_USUAL_CUDA = "12.9"  # For conda, when no driver is known.


def part_rewrite(part: Part, contents: Contents, builds: Builds) -> Rewrite:
    if part.is_alternative:
        return Rewrite(part.word, [])
    if part.origin == "image":
        splices = _tensorflow_image(part, contents, builds) if part.is_cpu else _pytorch_image(part, contents, builds)
    elif part.origin == "conda":
        splices = _conda(part, builds) if part.is_cpu else []
    elif part.framework == "torch":
        splices = _torch(part, builds)
    elif part.origin == "archive":
        splices = _libtensorflow(part) if part.is_cpu else []
    else:
        splices = _wheel(part, contents, builds)
    return Rewrite(part.word, splices)


def base_rewrite(stages: Sequence[Contents], needs: Sequence[Need], targets: Sequence[Target]) -> Rewrite:
    """Ubuntu becomes NVIDIA's image of the same Ubuntu, and that one another, only where something needs it."""
    image, base = stages[0].image, stages[0].base
    is_lacking = not all(need.is_met_by(image) for need in needs)
    misfit = image_misfit(image, targets)
    is_used = bool(needs) or not any(one.parts for one in stages)
    is_unfit = is_surely_refused(image, targets) or (misfit is not None and is_used)
    is_replaceable = image.repository in ("ubuntu", "nvidia/cuda") and not (image.has_digest or image.is_mirrored)
    better = fitting_base(image, needs, targets) if is_replaceable and (is_lacking or is_unfit) else None
    if better is None:
        return Rewrite(base, [])
    if image.kind == "cuda":
        return Rewrite(base, becoming(base, base.value.removesuffix(image.tag) + read_image(better).tag))
    # `ubuntu:${VERSION}` keeps its variable.
    prefix = base.value.partition("ubuntu")[0].removesuffix("library/")
    kept = image.tag if image.tag == image.ubuntu else ""
    return Rewrite(base, [Splice(base, len(prefix), len(base.value) - len(kept), better.removesuffix(kept))])


def _chosen(part: Part, builds: Builds, among: Sequence[Build] | None = None) -> Build:
    """The first that fits. If none does the first is taken, and the check of the result says why it does not."""
    offered = builds.offered(part) if among is None else among
    if not offered:
        reason = f"the catalog knows no GPU build of {part.framework}{part.specifier}"
        raise Obstacle(reason, _BY_HAND.format(part.framework))
    return next((one for one in offered if not builds.misfit(one)), offered[0])


def _tensorflow_image(part: Part, contents: Contents, builds: Builds) -> list[Splice]:
    image, at = contents.image, contents.image.gpu_tag_at or 0
    if image.has_digest:
        raise Obstacle("a digest pins the CPU image", "Take the digest out and convert again, then pin the new image.")
    if part.is_opaque:
        raise Obstacle("this tag follows none of TensorFlow's schemes", "Start from a release's tag, as in 2.20.0-gpu.")
    if image.is_mirrored:
        raise Obstacle("that registry may not have the GPU image", "If it has, add -gpu after the tag's version.")
    _chosen(part, builds)
    at = len(part.word.value) - len(image.tag) + (at if image.tag else 0)
    return [Splice(part.word, at, at, "-gpu" if image.tag else ":latest-gpu")]


def _pytorch_image(part: Part, contents: Contents, builds: Builds) -> list[Splice]:
    """All of PyTorch's images have CUDA, but it may be one that the target cannot run."""
    image, present = contents.image, builds.installed(part)
    if part.framework != "torch" or image.has_digest or image.is_mirrored or not (present and builds.misfit(present)):
        return []
    better = builds.first_fitting(part)
    tag = better and pytorch_tag(image, better.cuda or "")
    return becoming(part.word, part.word.value.removesuffix(image.tag) + tag) if tag else []


def _libtensorflow(part: Part) -> list[Splice]:
    if any(re.search(r"-cpu-(?:darwin|windows|linux-(?:arm|aarch))", word.value) for word in part.words):
        raise Obstacle("libtensorflow's GPU archive is for Linux on x86-64", "Name that platform's archive.")
    return replacing(part.words, LIBTENSORFLOW, "gpu")


def _torch(part: Part, builds: Builds) -> list[Splice]:
    """Its wheels and its archives are named alike, by a variant that stands in the index and in the version."""
    present = None if part.is_cpu or part.is_opaque else builds.installed(part)
    is_unfit = part.variant and present and builds.misfit(present) and builds.first_fitting(part)
    if not (part.is_cpu or is_unfit):
        return []
    if part.is_opaque:
        reason = "it is a nightly, a wheel's file or of no plain version, so its GPU build's name cannot be told"
        raise Obstacle(reason, _BY_HAND.format("torch"))
    # Before 1.9, the build for the usual CUDA went without the variant in its name.
    named = [one for one in builds.offered(part) if "+" in one.version or version_key(one.version) >= (1, 9)]
    return replacing(part.words, VARIANT, variant_of(_chosen(part, builds, named)))


def _wheel(part: Part, contents: Contents, builds: Builds) -> list[Splice]:
    """TensorFlow, JAX and ONNX Runtime have their GPU build under another name or an extra."""
    lacks_cuda = part.framework == "tensorflow" and any(
        need.part is part and not need.is_met_by(provided(contents, builds)) and contents.image.kind != "unknown"
        for need in needs_of(contents, builds)
    )
    if not (part.is_cpu or lacks_cuda):
        return []
    if not part.name or re.search(r"\.whl|@", part.word.value):
        raise Obstacle("the name of its GPU build cannot be told", _BY_HAND.format(part.framework))
    build = _chosen(part, builds)
    distribution, extra = build.packages[0].name, _extra(part, build, contents, builds)
    # A second mention of the old name would install the CPU build over the new one.
    again = [word for word in part.words if name_in(word.value) == part.name != distribution]
    splices = [one for word in dict.fromkeys([part.word, *again]) for one in _renamed(word, distribution, extra)]
    pins = " ".join(f"{one.name}=={one.release.version}" for one in builds.held_back(build))
    return splices + (beside(part.install.verb, pins) if extra and pins and part.install else [])


def _renamed(word: Word, distribution: str, extra: str | None) -> list[Splice]:
    name = re.match(r"[^\s\[<>=!~;(]*(?: *\[([^\]]*)\])?", word.value)
    assert name
    kept = [one for one in (name[1] or "").replace(" ", "").split(",") if one not in ("", "cpu", extra)]
    extras = ",".join([*kept, extra] if extra else kept)
    return becoming(word, distribution + (f"[{extras}]" if extras else "") + word.value[name.end() :])


def _extra(part: Part, build: Build, contents: Contents, builds: Builds) -> str | None:
    """The one that brings CUDA's libraries, unless the base image has them."""
    if part.framework == "jax":
        return f"cuda{build.cuda_major}"
    as_converted = replace(part, is_cpu=False)
    image = provided(replace(contents, image=replace(contents.image, gpu_tag_at=None)), builds)
    is_provided = all(need.is_met_by(image) for need in needs_of(replace(contents, parts=[as_converted]), builds))
    return None if is_provided else next(iter(build.extras), None)


def _conda(part: Part, builds: Builds) -> list[Splice]:
    assert part.install
    install = part.install
    channels = {one.word.value for one in install.indexes}
    if any(word.value.endswith("cpuonly") for word in part.words):
        build = _chosen(replace(part, specifier=f"{part.specifier},{_ON_PYTORCH_CHANNEL}".lstrip(",")), builds)
        has_own_package = version_key(build.version) >= (1, 13)
        package = "pytorch-cuda" if has_own_package else "cudatoolkit"
        splices = replacing(part.words, "cpuonly", f"{package}={build.cuda}")
        return splices + (beside(install.verb, "-c nvidia") if has_own_package and "nvidia" not in channels else [])
    if any("cpu_" in word.value and "*" not in word.value for word in part.words):
        raise Obstacle("it names one exact CPU build", _BY_HAND.format(part.framework))
    if "pytorch" in channels and part.framework == "torch":  # That channel's GPU builds have the plain names.
        return replacing(part.words, "(-cpu)", "") + replacing(part.words, r"[=*](cpu)", "cuda")
    splices = replacing(part.words, r"-(cpu)", "gpu") + replacing(part.words, r"[=* ](cpu)", "cuda")
    if "CONDA_OVERRIDE_CUDA" in install.command.variables:
        return splices
    # conda offers its CUDA builds only where it sees a driver, and a build has none.
    cuda = min((one for target in builds.targets if (one := driver_cuda(target))), key=version_key, default=_USUAL_CUDA)
    return splices + beside(install.command.words[0], f"CONDA_OVERRIDE_CUDA={cuda}", before=True)
