"""Decide on the framework and the toolchain, put them in place, and try them."""

import sys
from pathlib import Path

from msgspec.structs import replace

from ongpu._builders.conda import supplied_toolchain
from ongpu._builders.host import BuildHost
from ongpu._builders.registry import builder_for
from ongpu._builders.resources import fit_resources
from ongpu._builders.toolchain import choose_toolchain, header_steps, trial_steps
from ongpu._builders.variables import users_settings
from ongpu._builders.wheel_cache import short_digest
from ongpu._collect.interpreters import read_environment
from ongpu._jobs.build.advice import doubts, refuse_old_gpu, say_if_a_wheel_fits
from ongpu._jobs.build.work import Work
from ongpu._model.errors import OngpuError
from ongpu._model.step import Step
from ongpu._packages.building.source import SourceTree
from ongpu._packages.building.terms import BuildContext, Builder, Needs
from ongpu._prove.built import prove_toolchain


def decide(work: Work, source: SourceTree, host: BuildHost) -> tuple[Builder, Needs]:
    """Choose the build system, the Python and the toolchain, or raise for what stands in the way. Changes nothing."""
    result, builder = work.result, builder_for(source)
    needs = builder.needs(source)
    needs = replace(needs, extras=needs.extras or work.origin.extras)
    result.name, result.version, result.system = source.name, builder.version(source), builder.name
    refuse_old_gpu(source, needs, work.targets)
    work.environments.settle(needs)
    result.python = work.environments.python
    say_if_a_wheel_fits(work)
    toolchain = choose_toolchain(_with_framework(work, needs), work.targets, host, work.folder / "toolchain")
    result.fits, result.steps, result.toolchain = True, toolchain.manual, toolchain.tools
    if toolchain.manual and not work.dry_run:
        todo = "\n".join(step.reason for step in toolchain.manual)
        raise OngpuError(f"The toolchain lacks what only you can get.\n{todo}", "Then run this again.")
    return builder, needs


def prepare(work: Work, source: SourceTree, needs: Needs, host: BuildHost) -> BuildContext:
    """Install the framework, the build's own needs and the toolchain, and try them on a tiny kernel."""
    order, result, environments = work.order, work.result, work.environments
    result.findings += work.ready.findings
    environments.install_first(needs, source.name)
    needs, python, framework = _with_framework(work, needs), environments.python, environments.framework
    venv, inherited = environments.make_for_build(needs, work.folder / f"venv-{python}")
    base = sys.base_prefix if work.dry_run else read_environment(venv / "bin/python").base_prefix
    if needs.makes_wheel and not host.offline and not any(Path(base).glob("include/python*/Python.h")):
        needs = replace(needs, python_headers=python)
    toolchain = supplied_toolchain(needs, work.targets, host, work.folder / "toolchain", work.runner)
    result.python, result.cuda, result.toolchain = python, toolchain.cuda, toolchain.tools
    result.framework = f"{framework.name}=={framework.version}" if framework else None
    system = host.snapshot.system
    result.resources = fit_resources(system, needs.job_memory, memory=order.memory, cores=order.cores, jobs=order.jobs)
    result.findings += doubts(needs, result.resources.memory)
    tools = [*toolchain.tools, *([toolchain.prefix] if toolchain.conda else [])]
    key = short_digest(tools, python, framework, work.capabilities, users_settings(source, needs))
    context = BuildContext(
        source=source,
        needs=needs,
        toolchain=toolchain,
        capabilities=work.capabilities,
        resources=result.resources,
        python=python,
        venv=venv,
        inherited=inherited,
        key=key,
        folder=work.folder / f"build-{short_digest(key, source.folder)}",
    )
    work.runner.run(Step(reason="Make the folder to compile in.", argv=["mkdir", "-p", str(context.dist)]))
    for step in [*header_steps(context, base), *trial_steps(context)]:
        work.runner.run(step)
    if work.is_for_here and toolchain.cuda_home:
        result.proofs += prove_toolchain(context.folder / "trial", work.runner)
    return context


def _with_framework(work: Work, needs: Needs) -> Needs:
    return replace(needs, cuda=work.environments.cuda or needs.cuda)
