"""Read what an image's name tells of what it holds."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ongpu._catalog.images import tables
from ongpu._model.versions import minor_version, version_key
from ongpu._packages.images import OfficialImages, image_rules

_HOME_REGISTRIES = ("", "docker.io", "index.docker.io", "registry-1.docker.io", "gcr.io", "nvcr.io")
_CUDA_TAG = (
    r"(?P<cuda>\d+\.\d+)(?:\.\d+)?(?P<has_cudnn>-cudnn(?P<cudnn>\d?))?(?:-(?P<flavour>base|runtime|devel))?"
    r"(?:-ubuntu(?P<ubuntu>\d\d\.\d\d)|-[\w.]+)?"
)


class ImageFacts(Struct, frozen=True, kw_only=True):
    """What an image's name tells. An `official` image is a package's own, and a `plain` one holds no CUDA."""

    kind: Literal["official", "cuda", "plain", "unknown"] = "unknown"
    repository: str = ""
    tag: str = ""
    is_mirrored: bool = False  # It comes from another registry than its maker's.
    has_digest: bool = False
    package: str | None = None  # Whose repository it is. Set also when the tag is not understood.
    version: str | None = None  # Of that package.
    gpu_suffix_at: int | None = None  # In a CPU image that has a GPU twin: where the suffix goes in the tag.
    cuda: str | None = None
    cudnn: str | None = None
    flavour: str = ""
    ubuntu: str | None = None
    python: str | None = None
    has_glibc: bool = True


def read_image(reference: str) -> ImageFacts:
    name, _, digest = reference.partition("@")
    folder, slash, last = name.rpartition("/")
    repository, _, tag = last.partition(":")
    *prefix, owner = folder.split("/")
    if owner not in ("library", *_HOME_REGISTRIES):
        repository = f"{owner}{slash}{repository}"
    is_mirrored = "/".join(prefix) not in _HOME_REGISTRIES
    image = ImageFacts(repository=repository, tag=tag, is_mirrored=is_mirrored, has_digest=bool(digest))
    if not (tag or digest):  # With a digest and no tag, nothing says which image it is.
        tag = "latest"
    for package, rules in image_rules().items():
        if rules.images and repository in rules.images.repositories:
            return _official(replace(image, package=package), rules.images, tag)
    if repository in ("nvidia/cuda", "nvidia/cudagl") and (found := re.fullmatch(_CUDA_TAG, tag)):
        cudnn = (found["cudnn"] or "9") if found["has_cudnn"] else None
        image = replace(image, kind="cuda", cuda=found["cuda"], cudnn=cudnn, flavour=found["flavour"] or "devel")
        return _on_ubuntu(image, found["ubuntu"] or "")
    if repository not in tables().without_cuda or "cuda" in tag:
        return image
    if repository == "ubuntu":
        return _on_ubuntu(replace(image, kind="plain"), tag.partition("-")[0])
    python = minor_version(tag) if repository == "python" and len(version_key(tag)) > 1 else None
    return replace(image, kind="plain", has_glibc="alpine" not in repository + tag, python=python)


def _official(image: ImageFacts, images: OfficialImages, tag: str) -> ImageFacts:
    if not (found := re.fullmatch(images.tag, tag)):
        return image
    told = {name: found[name] for name in ("version", "cuda", "cudnn", "flavour") if name in found.re.groupindex}
    suffix_at = found.end("base") if images.gpu_suffix and not found["gpu"] else None
    return replace(image, kind="official", gpu_suffix_at=suffix_at, **told)


def _on_ubuntu(image: ImageFacts, name: str) -> ImageFacts:
    for row in tables().ubuntu:
        if name in (row.version, row.name):
            return replace(image, ubuntu=row.version, python=row.python)
    return image
