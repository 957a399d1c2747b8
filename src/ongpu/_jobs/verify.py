"""Prove by computing that the driver, and then each framework, work on the GPU."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from ongpu._collect.interpreters import read_environment
from ongpu._collect.machines import this_machine
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.proofs import explain_attempts
from ongpu._jobs.doctor import doctor
from ongpu._model.diagnosis import Diagnosis
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.finding import Finding
from ongpu._model.proof import DRIVER, TIME_LIMIT, Attempt, DriverResult, Verification
from ongpu._model.snapshot import Machine
from ongpu._packages import registry
from ongpu._prove import packages
from ongpu._prove.driver import one_of_each_kind, prove_gpus, reason_not_to_call
from ongpu._prove.harness import Prover
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)

_NO_PYTHON = Environment(executable="", python="", kind="system", prefix="", base_prefix="", site="")


def verify(
    interpreter: Path | None,
    frameworks: Sequence[str],
    *,
    or_cpu: bool = False,
    cpu_only: bool = False,
    machine: Machine | None = None,
    timeout: float = TIME_LIMIT,
    progress: Progress,
) -> Verification:
    """Prove the named frameworks, or with none named all that are installed.

    `or_cpu` accepts a correct result from the CPU. `cpu_only` hides the GPUs and leaves the driver alone, for an
    environment that is meant for another machine. `machine` is this one, if it has been probed already. With no
    `interpreter`, only the driver is proven.
    """
    named = packages.named(frameworks)
    if sys.platform != "linux":
        raise OngpuError("ongpu does not yet run proofs on native Windows or macOS.", "Run it on Linux or in WSL.")
    environment = read_environment(interpreter) if interpreter else _NO_PYTHON
    prover = Prover(environment, accept_cpu=or_cpu or cpu_only, timeout=timeout, progress=progress)
    driver: list[DriverResult] = []
    of_machine: list[Finding] = []
    here = machine if machine and machine.is_here else None
    if not cpu_only:
        progress("Proving the driver")
        here = here or this_machine()
        driver = prove_gpus(here.snapshot, timeout)
        of_machine = [] if all(result.ok for result in driver) else diagnose_machine(here.snapshot)
        prover.devices = one_of_each_kind(driver)
        if not or_cpu:
            prover.obstacle = "the driver hangs" if driver[-1].timed_out else reason_not_to_call(here.snapshot)

    on_cpu = prover.accept_cpu and not any(result.ok for result in driver)
    chosen = named if frameworks else packages.installed_for_gpu(environment)
    log.info("To prove: %s, on %s", [package.name for package in chosen], "the CPU" if on_cpu else list(prover.devices))
    attempts, unproven = [result.as_attempt() for result in driver], []
    for package in chosen:
        if on_cpu and package.gpu_only and packages.is_installed(package, environment):
            unproven.append(package.name)
        else:
            attempts += prover.attempts(package)
    counted = [attempt.proof for attempt in attempts if not (on_cpu and attempt.proof.framework == DRIVER)]
    diagnosis = diagnose_failures(attempts, interpreter, here) if interpreter else None
    return Verification(
        ok=all(proof.ok for proof in counted),
        interpreter=environment.executable,
        proofs=counted,
        unproven=unproven,
        findings=explain_attempts(attempts, of_machine, environment, Path.cwd(), on_cpu=on_cpu, diagnosis=diagnosis),
    )


def diagnose_failures(attempts: Sequence[Attempt], interpreter: Path, here: Machine | None) -> Diagnosis | None:
    """What doctor says of the installed packages whose proofs failed."""
    failed = [attempt for attempt in attempts if not attempt.proof.ok and attempt.cause != "not-installed"]
    names = list(dict.fromkeys(attempt.proof.framework for attempt in failed if attempt.proof.framework != DRIVER))

    def diagnosis_of(subjects: list[str]) -> Diagnosis | None:
        return doctor(subjects, python=str(interpreter), machines=[here] if here else None) if subjects else None

    try:
        return diagnosis_of(names)
    except InputError:  # doctor refuses a package that is no framework, if it finds no GPU code in it.
        return diagnosis_of([name for name in names if name in registry.frameworks()])
