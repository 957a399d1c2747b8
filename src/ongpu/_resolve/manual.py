"""The steps that only a person can take, for the parts that no registry has."""

import re
from collections.abc import Iterator, Sequence

from ongpu._catalog import cuda
from ongpu._model.plan import ManualPart
from ongpu._model.step import Step
from ongpu._model.target import Target
from ongpu._packages.builds import Build

_MAC_TOOLKIT = "/usr/local/cuda"


def manual_parts(builds: Sequence[Build], python: str) -> list[ManualPart]:
    toolkits = (part for build in builds if build.toolkit for part in build.toolkit.manual)
    return list(dict.fromkeys([*toolkits, *(build.own_wheels[python] for build in builds if build.own_wheels)]))


def manual_steps(
    parts: Sequence[ManualPart], builds: Sequence[Build], targets: Sequence[Target], given: Sequence[str]
) -> Iterator[Step]:
    """Give the steps for the parts that the user must get. `given` names those of which they have a copy."""
    if not parts:
        return
    is_mac = targets[0].os == "macos"
    for part in parts:
        if part.part == "source-build":
            yield from (step for build in builds for step in build.recipe)
        elif part.part not in given:
            yield Step(reason=_how_to_get(part, is_mac), manual=True)
    yield from _on_a_mac() if is_mac else old_driver_steps(targets)


def _how_to_get(part: ManualPart, is_mac: bool) -> str:
    if part.part == "wheel":
        return f"No index has this wheel. If it cannot be fetched from {part.where}, give a copy with --find-links."
    if part.part == "cudnn":
        return f"Download cuDNN {part.version}, {part.file}, from {part.where}. That takes an NVIDIA account."
    download = f"Download CUDA {part.version}, {part.file}, from {part.where}"
    if is_mac:
        return f"{download}, and install it with its driver."
    return (
        f"{download}, and install the toolkit alone, without its driver, into a folder DIR of your own. "
        f"Its nvcc takes gcc up to {cuda.release(part.version).max_gcc}."
    )


def old_driver_steps(targets: Sequence[Target]) -> Iterator[Step]:
    if targets[0].os != "linux":
        return
    yield Step(
        reason="Make sure that nvidia-modprobe is installed: old driver packages leave it out. Without it, cuInit "
        "fails with CUDA_ERROR_UNKNOWN and the work runs on the CPU.",
        manual=True,
    )
    if any(re.search(r"[0-9]MX?\b", gpu.name) for target in targets for gpu in target.gpus):
        yield Step(
            reason="If Bumblebee keeps this laptop's card off, work in a shell that holds it on.",
            argv=["optirun", "bash"],
            manual=True,
        )


def _on_a_mac() -> Iterator[Step]:
    yield Step(
        reason="Install Xcode's tools, in a release of the toolkit's time: nvcc compiles with their clang.",
        argv=["xcode-select", "--install"],
        manual=True,
    )
    yield Step(
        reason=f"Add {_MAC_TOOLKIT}/bin to PATH, and let the loader find the toolkit's libraries.",
        env={"DYLD_LIBRARY_PATH": f"{_MAC_TOOLKIT}/lib"},
        manual=True,
    )
    yield Step(
        reason="In Energy Saver, leave automatic graphics switching on or choose the discrete GPU. A Mac that is held "
        "on its integrated GPU cannot use CUDA; with switching on, the job wakes the card.",
        manual=True,
    )
