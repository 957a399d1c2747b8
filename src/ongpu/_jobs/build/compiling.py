"""Compile, unless the cache has the wheel."""

import logging
import math
from pathlib import Path

from msgspec.structs import replace

from ongpu._builders import wheel_cache
from ongpu._builders.resources import MemoryWatch
from ongpu._builders.runner import StepFailed
from ongpu._jobs.build import wheels
from ongpu._jobs.build.work import Work
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._packages.building.terms import BuildContext, Builder
from ongpu._system.boundaries import remove_tree

log = logging.getLogger(__name__)


def cached_or_compiled(work: Work, builder: Builder, context: BuildContext) -> Path:
    """The wheel. For a dry run, or a project that makes none, it is the folder of what is built."""
    if work.dry_run or not context.needs.makes_wheel:
        _compile(work, builder, context)
        return context.dist if context.needs.makes_wheel else builder.products(context)
    digest = work.origin.digest or wheel_cache.tree_digest(context.source, _own_files(work, context))
    place = wheel_cache.cache_place(context, digest)
    if not work.order.rebuild and (wheel := wheel_cache.wheel_in(place)):
        work.result.cached = True
        return wheel
    log.info("Compiling, since %s", "--rebuild asks for it" if work.order.rebuild else f"{place} holds no wheel")
    remove_tree(context.dist)
    context.dist.mkdir(exist_ok=True)
    _compile(work, builder, context)
    wheel = wheel_cache.wheel_in(context.dist)
    if wheel is None:
        raise OngpuError(f"The build ended well, but left no wheel in {context.dist}.", f"See {work.runner.log}")
    wheels.checked_code(wheel, work.targets)
    remove_tree(place)
    return wheel_cache.copied(wheel, place)


def _compile(work: Work, builder: Builder, context: BuildContext) -> None:
    """Take each step. One that runs out of memory resumes with half the jobs."""
    result, resources = work.result, context.resources
    if not work.dry_run:
        work.progress(f"Jobs: {resources.jobs}, in {resources.memory >> 20} MB. The log is {work.runner.log}")
    steps, done = list(builder.steps(context)), 0
    while done < len(steps):
        jobs = resources.jobs
        try:
            work.runner.run(steps[done], MemoryWatch(work.order.memory, jobs), limit=math.inf)
            done += 1
        except StepFailed as failure:
            if jobs == 1 or not any(finding.cause == "build-out-of-memory" for finding in failure.findings):
                raise
            summary = f"The memory ran out with {jobs} jobs, so the build resumed with {jobs // 2}"
            work.progress(summary)
            result.findings.append(Finding(cause="build-out-of-memory", severity="note", summary=summary))
            result.resources = resources = replace(resources, jobs=jobs // 2)
            result.restarts += 1
            steps = list(builder.steps(replace(context, resources=resources)))


def _own_files(work: Work, context: BuildContext) -> set[Path]:
    """What ongpu itself keeps inside the source, which must not count as a change to it."""
    lock = Path(work.result.lock).resolve()
    paths = (lock, lock.with_name(wheel_cache.STORE), work.environments.root, work.folder.parents[1].resolve())
    return {path for path in paths if context.source.folder in path.parents}
