"""Packages whose own build script calls nvcc."""

from collections.abc import Iterator

from ongpu._builders.python_package import BUILD_FILES, added_targets, has_cuda, is_package, package_needs, wheel_steps
from ongpu._model.step import Step
from ongpu._packages.building.source import SourceTree
from ongpu._packages.building.terms import BuildContext, Builder, Needs


def _needs(source: SourceTree) -> Needs:
    return package_needs(source, job_gb=1, linked_in=rf"{BUILD_FILES}|.*\.cuh?")


def _steps(context: BuildContext) -> Iterator[Step]:
    """Tell nvcc itself the GPU, since such scripts have no common way to be told."""
    return wheel_steps(context, {"CUDAARCHS": ";".join(context.numbers), **added_targets(context, by_default=True)})


BUILDER = Builder(
    name="setuptools", recognises=lambda source: is_package(source) and has_cuda(source), needs=_needs, steps=_steps
)
