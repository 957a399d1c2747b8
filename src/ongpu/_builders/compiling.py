"""Run a build system's steps within the memory."""

import math

from msgspec.structs import replace

from ongpu._builders.memory import MemoryWatch
from ongpu._builders.runner import StepFailed, StepRunner
from ongpu._model.build import BuildOutcome
from ongpu._model.finding import Finding
from ongpu._packages.building.terms import BuildContext, Builder


def compile_source(
    builder: Builder, context: BuildContext, runner: StepRunner, memory_limit: int | None, result: BuildOutcome
) -> None:
    """Take each step. One that runs out of memory resumes with half the jobs, which is recorded in `result`."""
    resources = context.resources
    if not runner.dry_run:
        runner.progress(f"Jobs: {resources.jobs}, in {resources.memory >> 20} MB. The log is {runner.log}")
    steps, done = list(builder.steps(context)), 0
    while done < len(steps):
        jobs = resources.jobs
        try:
            runner.run(steps[done], MemoryWatch(memory_limit, jobs), limit=math.inf)
            done += 1
        except StepFailed as failure:
            if not failure.lacked_memory or jobs == 1:
                raise
            summary = f"The memory ran out with {jobs} jobs, so the build resumed with {jobs // 2}"
            runner.progress(summary)
            result.findings.append(Finding(cause="build-out-of-memory", severity="note", summary=summary))
            result.resources = resources = replace(resources, jobs=jobs // 2)
            result.restarts += 1
            steps = list(builder.steps(replace(context, resources=resources)))
