"""Prove by computing that the driver, and then each GPU package, work on the GPU."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ongpu._collect.interpreters import read_environment
from ongpu._collect.machines import this_machine
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.proofs import explain_attempts
from ongpu._diagnose.verdicts import UNCHECKED
from ongpu._jobs.doctor import doctor
from ongpu._model.diagnosis import Diagnosis
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.finding import Finding, by_severity, has_error
from ongpu._model.proof import CPU, DRIVER, TIME_LIMIT, Attempt, DriverResult, Proof, Verification
from ongpu._model.snapshot import Machine
from ongpu._packages import registry
from ongpu._packages.features import Feature, features
from ongpu._packages.spellings import folder_of
from ongpu._prove import packages
from ongpu._prove.driver import one_of_each_kind, prove_gpus, reason_not_to_call
from ongpu._prove.harness import Prover, not_installed
from ongpu._prove.imports import installed_modules, try_import
from ongpu._prove.script import check_script, prove_script
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)

_NO_PYTHON = Environment(executable="", python="", kind="system", prefix="", base_prefix="", site="")


def verify(
    interpreter: Path | None,
    frameworks: Sequence[str],
    *,
    script: Path | None = None,
    or_cpu: bool = False,
    cpu_only: bool = False,
    machine: Machine | None = None,
    timeout: float = TIME_LIMIT,
    progress: Progress,
) -> Verification:
    """Prove the named packages, or with none named all that `doctor` counts. One that has no proof is imported.

    A `script` of the user's is a proof too, and with it only the named packages are proven.
    `or_cpu` accepts a correct result from the CPU. `cpu_only` hides the GPUs and leaves the driver alone, for an
    environment that is meant for another machine. `machine` is this one, if it has been probed already. With no
    `interpreter`, only the driver is proven.
    """
    if sys.platform != "linux":
        raise OngpuError("ongpu does not yet run proofs on native Windows or macOS.", "Run it on Linux or in WSL.")
    if script:
        check_script(script)
    environment = read_environment(interpreter) if interpreter else _NO_PYTHON
    prover = Prover(environment, accept_cpu=or_cpu or cpu_only, timeout=timeout, progress=progress)
    driver: list[DriverResult] = []
    of_machine: list[Finding] = []
    here = machine if machine and machine.is_here else None
    names, judged, proves_all = packages.spelled(frameworks), None, not frameworks and not script
    if interpreter and (proves_all or packages.choose(names).to_import):
        here = here or this_machine()
        judged = doctor(list(map(packages.owner_of, names)), python=str(interpreter), machines=[here])
        names = _with_counted(judged, packages.installed_for_gpu(environment) if proves_all else names)
    choice = packages.choose(names)
    if not cpu_only:
        progress("Proving the driver")
        here = here or this_machine()
        driver = prove_gpus(here.snapshot, timeout)
        of_machine = [] if all(result.ok for result in driver) else diagnose_machine(here.snapshot)
        prover.devices = one_of_each_kind(driver)
        if not or_cpu:
            prover.obstacle = "the driver hangs" if driver[-1].timed_out else reason_not_to_call(here.snapshot)

    on_cpu = prover.accept_cpu and not any(result.ok for result in driver)
    log.info("%s, on %s", choice, "the CPU" if on_cpu else list(prover.devices))
    result = Verification(ok=False, interpreter=environment.executable)
    attempts = [gpu.as_attempt() for gpu in driver]
    for name in choice.to_prove:
        attempts += _attempts_on_cpu(name, prover, result, choice) if on_cpu else prover.attempts(name)
    notes: list[Finding] = []
    for feature in features().values():
        if proves_all and judged:
            attempts += _attempts_of_feature(feature, prover, attempts, judged, notes)
    absent = [name for name in choice.to_import if not packages.is_installed(name, environment)]
    attempts += [not_installed(name, environment.executable) for name in absent]
    result.proofs = [attempt.proof for attempt in attempts if not (on_cpu and attempt.proof.framework == DRIVER)]
    diagnosis = diagnose_failures(attempts, interpreter, here) if interpreter else None
    result.findings = explain_attempts(
        attempts, of_machine, environment, Path.cwd(), on_cpu=on_cpu, diagnosis=diagnosis
    )
    for name in choice.to_import:
        if name not in absent and not prover.obstacle:
            _import(name, prover, result, judged, has_gpu=any(gpu.ok for gpu in driver))
    if script and not prover.obstacle:
        progress(f"Running {script.name}")
        proof, findings = prove_script(script, environment, accept_cpu=prover.accept_cpu, timeout=timeout)
        said = {finding.cause for finding in result.findings} - {"proof-failed"}
        result.proofs.append(proof)
        notes += [finding for finding in findings if finding.cause not in said and not (on_cpu and proof.ok)]
    result.findings = by_severity([*result.findings, *notes])
    result.ok = all(proof.ok for proof in result.proofs)
    return result


def _with_counted(diagnosis: Diagnosis, names: Sequence[str]) -> list[str]:
    """Add what the diagnosis counts, which includes the packages through which these compute."""
    counted = [verdict.name for verdict in diagnosis.frameworks if verdict.counts]
    covered = {*counted, *map(folder_of, counted)}
    return [*(name for name in names if name not in covered), *counted]


def _attempts_on_cpu(name: str, prover: Prover, result: Verification, choice: packages.ToCheck) -> list[Attempt]:
    """Prove a package where no GPU is usable. One that has no way to compute on the CPU is passed over."""
    framework = registry.frameworks().get(name)
    is_installed = packages.is_installed(name, prover.environment)
    if framework and framework.gpu_only and is_installed:
        result.unproven.append(name)
        return []
    attempts = list(prover.attempts(name))
    if framework or not is_installed or all(attempt.proof.ok for attempt in attempts):
        return attempts
    result.unproven.append(name)
    choice.to_import.append(name)  # It must still be whole.
    return []


def _attempts_of_feature(
    feature: Feature, prover: Prover, earlier: Sequence[Attempt], judged: Diagnosis, notes: list[Finding]
) -> list[Attempt]:
    """Prove a feature that was not named, where it is expected to work. Elsewhere, add to `notes` why not."""
    of_owner = [attempt.proof for attempt in earlier if attempt.proof.framework == feature.owner]
    through = next((verdict for verdict in judged.frameworks if verdict.name == feature.through), None)
    if not (through and of_owner and all(proof.ok and proof.device != CPU for proof in of_owner)):
        return []
    if through.verdict not in ("gpu", "unknown"):
        for finding in judged.findings:
            if finding.cause == through.cause and feature.through in finding.frameworks:
                summary = f"{feature.name} was not proven: {finding.summary}"
                notes.append(replace(finding, severity="note", summary=summary))
        return []
    attempts = list(prover.attempts(feature.name))
    for attempt in attempts:
        if attempt.passed_over:
            summary = f"{feature.name} was not proven: {attempt.proof.detail}"
            notes.append(Finding(cause="harmless", severity="note", summary=summary))
    return [attempt for attempt in attempts if not attempt.passed_over]


def _import(name: str, prover: Prover, result: Verification, judged: Diagnosis | None, *, has_gpu: bool) -> None:
    """Import a package that was not proven. That cannot overrule a fault that `doctor` found in it."""
    modules = installed_modules(name, prover.environment)
    prover.progress(f"Importing {name}")
    failure = try_import(modules, prover.environment, prover.timeout)
    faults = _faults_of(name, judged) if judged and has_gpu and (failure or not prover.accept_cpu) else []
    detail = f"its import {failure.ending}" if failure else "".join(fault.summary for fault in faults[:1])
    if failure and not faults:
        faults = [failure.as_finding(name, is_for_gpu=has_gpu, has_its_gpu=has_gpu)]
    said = {finding.summary for finding in result.findings}
    result.findings += [fault for fault in faults if fault.summary not in said]
    if has_error(faults):
        result.proofs.append(Proof(framework=name, ok=False, detail=detail, output=failure.output if failure else []))
    elif modules and not failure and name not in result.unproven:
        result.imported.append(name)


def _faults_of(name: str, diagnosis: Diagnosis) -> list[Finding]:
    causes = {verdict.cause for verdict in diagnosis.frameworks if verdict.name == name} - {UNCHECKED}
    errors = [finding for finding in diagnosis.findings if finding.severity == "error" and finding.frameworks]
    return [finding for finding in errors if finding.cause in causes and finding.confidence != "possible"]


def diagnose_failures(attempts: Sequence[Attempt], interpreter: Path, here: Machine | None) -> Diagnosis | None:
    """What doctor says of the installed packages whose proofs failed."""
    failed = [attempt for attempt in attempts if not attempt.proof.ok and attempt.cause != "not-installed"]
    names = list(dict.fromkeys(attempt.proof.framework for attempt in failed if attempt.proof.framework != DRIVER))
    for feature in features().values():
        if feature.name in names:
            names = [*(name for name in names if name != feature.name), feature.owner, feature.through]

    def diagnosis_of(subjects: list[str]) -> Diagnosis | None:
        return doctor(subjects, python=str(interpreter), machines=[here] if here else None) if subjects else None

    try:
        return diagnosis_of(names)
    except InputError:  # doctor refuses a package that is no framework, if it finds no GPU code in it.
        return diagnosis_of([name for name in names if name in registry.frameworks()])
