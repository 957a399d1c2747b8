"""Whether a set of binaries runs on the target GPUs and drivers, and if not, why."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ongpu._catalog import cuda
from ongpu._catalog.architectures import architecture_of
from ongpu._fit.runtime import is_cuda_library
from ongpu._model import coverage
from ongpu._model.coverage import Runs, describe, worst
from ongpu._model.finding import Finding, Severity, has_error
from ongpu._model.inspection import InspectedFile
from ongpu._model.step import Step
from ongpu._model.target import Target, TargetGpu
from ongpu._model.versions import version_key

_MAX_EVIDENCE = 8


class _Verdict(NamedTuple):
    """Files with equal verdicts share one finding."""

    runs: Runs | None
    cause: str = ""
    reason: str = ""
    fix: str = ""
    doubtful: bool = False


def file_runs(file: InspectedFile, targets: Sequence[Target]) -> Runs | None:
    """The worst case over all GPUs. None for a file that has no GPU code and nothing else against it."""
    return worst(filter(None, (_judge(file, target, gpu).runs for target in targets for gpu in target.gpus)))


def judge_files(files: Sequence[InspectedFile], targets: Sequence[Target]) -> tuple[Runs | None, list[Finding]]:
    """The essential libraries decide, where there are any. A gap in another library is then only a warning."""
    has_essential = any(file.essential and (file.coverage.has_code or file.error) for file in files)
    deciding = [file for file in files if file.essential or not has_essential]
    others = [file for file in files if has_essential and not file.essential]
    findings = [finding for target in targets for finding in _machine_findings(target)]
    for target in targets:
        for gpu in target.gpus:
            findings += _gaps(deciding, target, gpu, "error")
            findings += _gaps(others, target, gpu, "warning")
    if not any(file.coverage.has_code or file.error for file in files):
        findings.append(_no_code(files))
    if has_error(findings) or any(file.error for file in deciding):
        return "no", findings
    return worst(filter(None, (file_runs(file, targets) for file in deciding))), findings


def _judge(file: InspectedFile, target: Target, gpu: TargetGpu) -> _Verdict:
    if file.error:
        return _Verdict("no")
    code, with_any_driver = file.coverage, coverage.runs(file.coverage, gpu.capability, cuda=file.cuda)
    if code.has_code and with_any_driver == "no":
        return _no_code_for(gpu, too_old=coverage.is_too_old(code, gpu.capability))
    if code.has_code and (unsupported := _unsupported(target, gpu)):
        return unsupported
    if file.cuda and cuda.driver_runs(file.cuda, target) is False:
        needed = cuda.minimum_driver(file.cuda, target.os)
        return _old_driver(f"CUDA {file.cuda} does not run on {_driver(target)}", needed, gpu)
    if not code.has_code:
        return _Verdict(None)
    if coverage.runs(code, gpu.capability, cuda.ptx_limit(target), cuda=file.cuda) == "no":
        wanted = version_key(code.ptx_version or "")
        able = (row.driver(target.os) for row in cuda.releases() if version_key(row.ptx_version) >= wanted)
        reason = (
            f"there is only PTX {code.ptx_version} for it, and {_driver(target)} reads up to {cuda.ptx_limit(target)}"
        )
        return _old_driver(reason, next(able, None), gpu)
    if coverage.runs(code, gpu.capability) == "no":  # Only its CUDA's minor, which no soname shows, would make it run.
        reason = "code for 8.0 and 8.6 serves it only in a stack built with CUDA 13.2 or later"
        return _Verdict("native", "could-not-check", reason, doubtful=True)
    return _jit(file, gpu) if with_any_driver == "jit" else _Verdict("native")


def _no_code_for(gpu: TargetGpu, too_old: bool) -> _Verdict:
    number = gpu.capability.replace(".", "")
    last = cuda.last_release_for(gpu.capability)
    toolkit = f"CUDA {last} or earlier" if last else "nvcc"
    return _Verdict(
        "no",
        "gpu-too-old" if too_old else "gpu-too-new",
        f"there is no code for capability {gpu.capability}",
        f"Take a build for this GPU (`ongpu plan` finds one), or compile for sm_{number} with {toolkit}.",
    )


def _unsupported(target: Target, gpu: TargetGpu) -> _Verdict | None:
    """No code runs on a GPU that the driver does not know. A driver that has answered outranks the table."""
    if not target.driver or target.driver_cuda or target.os == "macos":
        return None
    architecture, branch = architecture_of(gpu.capability), version_key(target.driver)[:1]
    first, last = architecture.first_driver, architecture.last_driver
    if first and branch < (first,):
        return _Verdict("no", "driver-too-old", f"{_driver(target)} predates it", f"Install driver {first} or later.")
    if last and branch > (last,):
        return _Verdict("no", "gpu-too-old", f"{_driver(target)} has dropped it", f"Install driver {last}.")
    return None


def _old_driver(reason: str, needed: str | None, gpu: TargetGpu) -> _Verdict:
    last = architecture_of(gpu.capability).last_driver
    if needed and last and version_key(needed)[0] > last:
        fix = f"Take a build for an older CUDA: no driver after {last} supports this GPU."
    else:
        fix = f"Upgrade the driver{f' to {needed} or later' if needed else ''}, or take a build for an older CUDA."
    return _Verdict("no", "driver-too-old", reason, fix)


def _jit(file: InspectedFile, gpu: TargetGpu) -> _Verdict:
    reason = "the driver compiles its PTX, so the first start is slow"
    first = cuda.first_release_for(gpu.capability)
    if file.cuda and first and version_key(first)[0] > version_key(file.cuda)[0]:
        return _Verdict("jit", "gpu-too-new", f"{reason}, and CUDA {file.cuda} predates this GPU", doubtful=True)
    return _Verdict("jit", "jit-only", reason)


def _gaps(files: Sequence[InspectedFile], target: Target, gpu: TargetGpu, severity: Severity) -> Iterator[Finding]:
    alike: dict[_Verdict, list[InspectedFile]] = defaultdict(list)
    for file in files:
        alike[_judge(file, target, gpu)].append(file)
    for verdict in sorted(alike, key=lambda one: one.cause == "driver-too-old"):  # A new driver mends no lack of code.
        if not verdict.cause:
            continue
        group, fails = alike[verdict], verdict.runs == "no"
        subject = os.path.basename(group[0].path) if len(group) == 1 else f"{len(group)} binaries"
        outcome = "will not run" if fails else "may run" if verdict.doubtful else "will run"
        aside = " This is not essential code." if fails and severity == "warning" else ""
        yield Finding(
            cause=verdict.cause,
            severity=severity if fails else "warning" if verdict.doubtful else "note",
            confidence="possible" if verdict.doubtful else "certain",
            summary=f"{subject} {outcome} on {gpu.name}: {verdict.reason}.{aside}",
            evidence=_evidence(group),
            fix=[Step(reason=verdict.fix, manual=True)] if fails and severity == "error" else [],
        )


def _evidence(files: Sequence[InspectedFile]) -> list[str]:
    lines = [f"{os.path.basename(file.path)}: {describe(file.coverage)}" for file in files[:_MAX_EVIDENCE]]
    return lines + ([f"and {len(files) - len(lines)} more"] if len(files) > len(lines) else [])


def _machine_findings(target: Target) -> Iterator[Finding]:
    if not target.gpus:
        yield Finding(
            cause="no-gpu",
            summary=f"No NVIDIA GPU of a known capability was found on {target.name}.",
            fix=[Step(reason="Name the GPU to judge for with --gpu.", manual=True)],
        )


def _no_code(files: Sequence[InspectedFile]) -> Finding:
    """A program may do all its GPU work through libraries, and then only they can be judged."""
    libraries = sorted({name for file in files for name in file.needed if is_cuda_library(name)})
    if libraries:
        return Finding(
            cause="cpu-only-build",
            severity="warning",
            confidence="possible",
            summary="There is no GPU code here to judge, but CUDA libraries are linked.",
            evidence=libraries,
            fix=[Step(reason="Inspect those libraries too.", manual=True)],
        )
    return Finding(
        cause="cpu-only-build",
        confidence="likely",
        summary="There is no GPU code here, and no CUDA library is linked.",
        evidence=[f"Linux binaries read: {len(files)}"],
        fix=[Step(reason="Take a build that has CUDA support.", manual=True)],
    )


def _driver(target: Target) -> str:
    return f"driver {target.driver}" if target.driver else f"a driver for CUDA {target.driver_cuda}"
