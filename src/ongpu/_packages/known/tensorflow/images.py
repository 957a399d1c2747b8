"""TensorFlow in container images."""

import re

from ongpu._packages.images import ImageRules, LibraryArchive, NamedWheel, OfficialImages

_BEFORE_2_1 = r"(?:==|~=)(?:[01]\b|2\.0\b)|<=?(?:[01]\b|2(?:\.0)*(?:,|$))"


def _is_cpu_build(wheel: NamedWheel) -> bool:
    if wheel.distribution == "tensorflow-cpu" or "/cpu/" in wheel.text:
        return True
    # Before 2.1 the GPU build had a name of its own, but for one release.
    is_old = re.search(_BEFORE_2_1, wheel.specifier) is not None
    return wheel.distribution == "tensorflow" and is_old and wheel.specifier not in ("==1.15", "==1.15.0")


def _image_for_old_cuda(release: str, python: str) -> str:
    suffix = "" if python == "2.7" else "-py3"
    return f"tensorflow/tensorflow:{release}-gpu{suffix}"


RULES = ImageRules(
    is_judged=True,
    # By tensorflow/docs:site/en/install/docker.md and Serving's Docker guide, every base tag has a -gpu variant.
    images=OfficialImages(
        repositories=("tensorflow/tensorflow", "tensorflow/serving"),
        tag=(
            r"(?P<base>(?:latest|nightly|devel|(?P<version>\d+\.\d+\.\d+)(?:-?(?:rc|a|b)\d)?)(?:-devel)?)"
            r"(?P<gpu>-gpu)?(?:-py3)?(?:-jupyter)?"
        ),
        gpu_suffix="-gpu",
        example_tag="2.20.0-gpu",
        for_old_cuda=_image_for_old_cuda,
    ),
    archive=LibraryArchive(
        pattern=r"libtensorflow(?:_jni)?-(?:cpu|gpu)(?![a-z])",
        build=r"libtensorflow(?:_jni)?-(cpu|gpu)(?![a-z])",
        gpu_build="gpu",
        only_for_cpu=(
            r"-cpu-(?:darwin|windows|linux-(?:arm|aarch))",
            "libtensorflow's GPU archive is for Linux on x86-64",
        ),
    ),
    is_cpu_build=_is_cpu_build,
)
