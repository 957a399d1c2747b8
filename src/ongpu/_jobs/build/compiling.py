"""Compile, within the memory, unless the cache has the wheel."""

from pathlib import Path

from msgspec.structs import replace

from ongpu._builders.base import Builder, Site
from ongpu._jobs.build import wheels
from ongpu._jobs.build.memory import MemoryWatch
from ongpu._jobs.build.runner import StepFailed
from ongpu._jobs.build.work import Work
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._system.boundaries import remove_tree


def cached_or_compiled(work: Work, builder: Builder, site: Site) -> Path:
    """The wheel. For a dry run, or a project that makes none, it is the folder of what is built."""
    if work.dry_run or not site.needs.makes_wheel:
        _compile(work, builder, site)
        return builder.products(site)
    place = wheels.cache_place(site, work.origin.digest or site.source.digest(_own_files(work, site)))
    if not work.order.rebuild and (wheel := wheels.wheel_in(place)):
        work.result.cached = True
        return wheel
    remove_tree(site.dist)
    site.dist.mkdir(exist_ok=True)
    _compile(work, builder, site)
    wheel = wheels.wheel_in(site.dist)
    if wheel is None:
        raise OngpuError(f"The build ended well, but left no wheel in {site.dist}.", f"See {work.runner.log}")
    wheels.checked_code(wheel, work.targets)
    remove_tree(place)
    return wheels.copied(wheel, place)


def _own_files(work: Work, site: Site) -> set[Path]:
    """Those of ongpu's that lie in the source."""
    lock = Path(work.result.lock).resolve()
    paths = (lock, lock.with_name(wheels.STORE), work.environments.root, work.folder.parents[1].resolve())
    return {path for path in paths if site.source.folder in path.parents}


def _compile(work: Work, builder: Builder, site: Site) -> None:
    """A step that runs out of memory is run again with half the jobs, and its build system resumes."""
    result, resources, done = work.result, site.resources, 0
    if not work.dry_run:
        work.progress(f"Jobs: {resources.jobs}, in {resources.memory >> 20} MB. The log is {work.runner.log}")
    while done < len(steps := list(builder.steps(replace(site, resources=resources)))):
        jobs = resources.jobs
        try:
            work.runner.run(steps[done], MemoryWatch(work.order.memory, jobs))
            done += 1
        except StepFailed as failure:
            if not failure.lacked_memory or jobs == 1:
                raise
            summary = f"The memory ran out with {jobs} jobs, so the build resumed with {jobs // 2}"
            work.progress(summary)
            result.findings.append(Finding(cause="build-out-of-memory", severity="note", summary=summary))
            result.resources = resources = replace(resources, jobs=jobs // 2)
            result.restarts += 1
