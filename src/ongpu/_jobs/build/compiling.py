"""Compile, within the memory, unless the cache has the wheel."""

import math
from pathlib import Path

from msgspec.structs import replace

from ongpu._builders import wheel_cache
from ongpu._builders.memory import MemoryWatch
from ongpu._builders.runner import StepFailed
from ongpu._jobs.build import wheels
from ongpu._jobs.build.work import Work
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._packages.building.terms import BuildContext, Builder
from ongpu._system.boundaries import remove_tree


def cached_or_compiled(work: Work, builder: Builder, context: BuildContext) -> Path:
    """The wheel. For a dry run, or a project that makes none, it is the folder of what is built."""
    if work.dry_run or not context.needs.makes_wheel:
        _compile(work, builder, context)
        return builder.products(context)
    digest = work.origin.digest or wheel_cache.tree_digest(context.source, _own_files(work, context))
    place = wheel_cache.cache_place(context, digest)
    if not work.order.rebuild and (wheel := wheel_cache.wheel_in(place)):
        work.result.cached = True
        return wheel
    remove_tree(context.dist)
    context.dist.mkdir(exist_ok=True)
    _compile(work, builder, context)
    wheel = wheel_cache.wheel_in(context.dist)
    if wheel is None:
        raise OngpuError(f"The build ended well, but left no wheel in {context.dist}.", f"See {work.runner.log}")
    wheels.checked_code(wheel, work.targets)
    remove_tree(place)
    return wheel_cache.copied(wheel, place)


def _own_files(work: Work, context: BuildContext) -> set[Path]:
    """Those of ongpu's that lie in the source."""
    lock = Path(work.result.lock).resolve()
    paths = (lock, lock.with_name(wheel_cache.STORE), work.environments.root, work.folder.parents[1].resolve())
    return {path for path in paths if context.source.folder in path.parents}


def _compile(work: Work, builder: Builder, context: BuildContext) -> None:
    """A step that runs out of memory is run again with half the jobs, and its build system resumes."""
    result, resources, done = work.result, context.resources, 0
    if not work.dry_run:
        work.progress(f"Jobs: {resources.jobs}, in {resources.memory >> 20} MB. The log is {work.runner.log}")
    while done < len(steps := list(builder.steps(replace(context, resources=resources)))):
        jobs = resources.jobs
        try:
            work.runner.run(steps[done], MemoryWatch(work.order.memory, jobs), limit=math.inf)
            done += 1
        except StepFailed as failure:
            if not failure.lacked_memory or jobs == 1:
                raise
            summary = f"The memory ran out with {jobs} jobs, so the build resumed with {jobs // 2}"
            work.progress(summary)
            result.findings.append(Finding(cause="build-out-of-memory", severity="note", summary=summary))
            result.resources = resources = replace(resources, jobs=jobs // 2)
            result.restarts += 1
