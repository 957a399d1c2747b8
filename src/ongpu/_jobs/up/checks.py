"""Whether a stack fits its targets: a lock before it is downloaded, and the binaries once they are installed."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

import msgspec

from ongpu import __version__
from ongpu._catalog import cuda
from ongpu._install.environment.records import editable_distributions, recorded_libraries
from ongpu._install.environment.site_files import Supplies, supplied_libraries
from ongpu._model.environment import Environment
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding, has_error
from ongpu._model.lock import Lock
from ongpu._model.step import Step
from ongpu._model.target import Target
from ongpu._model.versions import version_key
from ongpu._packages.base import Framework
from ongpu._packages.nvidia import CUBLAS, CUDNN
from ongpu._packages.registry import frameworks
from ongpu._system.files import cache_folder, write_atomically

_SITE = b"${SITE}"
_CHOOSE_AGAIN = Step(reason="Run `ongpu up` without --locked, which chooses again for this machine", manual=True)
_GIVE_WHOLE_COPY = Step(reason="Give --cuda-home a whole toolkit, and --cudnn a whole cuDNN", manual=True)


def lock_findings(lock: Lock, targets: Sequence[Target]) -> list[Finding]:
    """What shows without a download that a lock made for other machines cannot serve these."""
    plan, faults = lock.plan, []
    platforms = {target.platform for target in plan.targets}
    for target in targets:
        if platforms and target.platform not in platforms:
            faults.append(("python-unsupported", f"The lock is for {min(platforms)}, not {target.platform}"))
        if plan.device == "gpu" and plan.cuda:
            if cuda.driver_runs(plan.cuda, target) is False:
                faults.append(("driver-too-old", f"Driver {target.driver} cannot run the lock's CUDA {plan.cuda}"))
            for gpu in target.gpus:
                last = cuda.last_release_for(gpu.capability)
                if last and version_key(last) < version_key(plan.cuda)[:2]:
                    faults.append(("gpu-too-old", f"The lock's CUDA {plan.cuda} has no code for the {gpu.name}"))
    return [Finding(cause=cause, summary=summary, fix=[_CHOOSE_AGAIN]) for cause, summary in dict.fromkeys(faults)]


def binary_findings(
    lock: Lock, environment: Environment, supplies: Supplies, targets: Sequence[Target]
) -> list[Finding]:
    chosen = [frameworks()[name] for name in lock.plan.frameworks if name in frameworks()]
    chosen += [frameworks()[one.runs_on] for one in chosen if one.runs_on and one.runs_on not in lock.plan.frameworks]
    # The files of an editable install are in no RECORD, so only its proof can judge it.
    editable = {found.name for found in editable_distributions(environment)}
    chosen = [framework for framework in chosen if editable.isdisjoint(framework.distributions)]
    if lock.plan.device == "cpu" or not chosen:
        return []
    libraries = [
        f"{found.site}/{path}"
        for wheel in lock.wheels
        if (found := environment.find(wheel.name))
        for path in recorded_libraries(found)
    ]
    files = _matching(libraries, [pattern for one in chosen for pattern in one.essential])
    unresolved: list[Finding] = []
    if supplies.library_folders:
        if has_error(unresolved := _unresolved(lock, environment)):
            return unresolved
        cudnn = _matching([str(path) for folder in supplies.library_folders for path in folder.glob("lib*")], CUDNN)
        files += sorted(set(map(os.path.realpath, [*supplied_libraries(supplies), *cudnn])))
    return [*unresolved, *_remembered(files, environment.site, chosen, targets)]


def _remembered(
    files: Sequence[str], site: str, chosen: Sequence[Framework], targets: Sequence[Target]
) -> list[Finding]:
    """A fit holds while the same files face the same targets. Environments share files, as links into uv's cache."""
    stamps = [
        (file.removeprefix(site), (stat := os.stat(file)).st_ino, stat.st_size, stat.st_mtime_ns) for file in files
    ]
    key = repr((__version__, [framework.name for framework in chosen], stamps, targets))
    memo, place = cache_folder("fits") / hashlib.sha256(key.encode()).hexdigest(), msgspec.json.encode(site)[1:-1]
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(memo.read_bytes().replace(_SITE, place), type=list[Finding])
    if not has_error(findings := _inspect(files, chosen, targets)):
        with suppress(OSError, OngpuError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(memo, msgspec.json.encode(findings).replace(place, _SITE))
    return findings


def _unresolved(lock: Lock, environment: Environment) -> list[Finding]:
    """By the loader model, with none of this shell's variables. The driver's own libraries are the target's to have."""
    from ongpu._collect.installations.reading import with_installations
    from ongpu._probe.start_up import is_cuda_library

    findings = []
    for found in with_installations(environment, {}).installations:
        faulty = [
            library
            for library in found.libraries
            if found.name in lock.plan.frameworks and library.fault and is_cuda_library(library.name)
            if not library.is_the_drivers
        ]
        if faulty:
            findings.append(
                Finding(
                    cause="cuda-library-missing",
                    severity="warning" if all(library.need == "some" for library in faulty) else "error",
                    summary=f"{found.name} {found.version} cannot load {faulty[0].name}",
                    evidence=[f"{library.name} {library.fault}" for library in faulty],
                    fix=[_GIVE_WHOLE_COPY if lock.plan.manual else _CHOOSE_AGAIN],
                    frameworks=[found.name],
                )
            )
    return findings


def _inspect(files: Sequence[str], chosen: Sequence[Framework], targets: Sequence[Target]) -> list[Finding]:
    from ongpu._jobs.inspect import inspect_paths

    inspection = inspect_paths(files, [target for target in targets if target.gpus]) if files else None
    with_code = [file.path for file in inspection.files if file.sass or file.ptx or file.error] if inspection else []
    findings = []
    for framework in chosen:
        own = [pattern for pattern in framework.essential if pattern not in (*CUBLAS, *CUDNN)]
        if own and not _matching(with_code, own):
            summary = f"The {framework.title} that was installed has no GPU code"
            evidence = [f"No kernels were found in {' or '.join(own)}"]
            findings.append(
                Finding(cause="cpu-only-build", summary=summary, evidence=evidence, frameworks=[framework.name])
            )
    of_files = inspection.findings if inspection else []
    return [*findings, *(finding for finding in of_files if finding.cause != "cpu-only-build")]


def _matching(paths: Sequence[str], patterns: Sequence[str]) -> list[str]:
    named = (path for path in paths if any(fnmatchcase(os.path.basename(path), pattern) for pattern in patterns))
    return [path for path in named if os.path.exists(path)]
