"""Prove by computing that the driver, and then each framework, work on the GPU."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ongpu._collect.interpreters import read_environment
from ongpu._collect.machines import this_machine
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.proofs import explain_attempts
from ongpu._jobs.doctor import doctor
from ongpu._model.diagnosis import Diagnosis
from ongpu._model.environment import Environment
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding
from ongpu._model.proof import DRIVER, TIME_LIMIT, Attempt, DriverResult, Proof, Verification
from ongpu._model.snapshot import Machine, Snapshot
from ongpu._packages.base import Framework
from ongpu._probe.driver_proof import prove_driver
from ongpu._prove import packages as proofs
from ongpu._prove.frameworks import not_installed, prove_framework
from ongpu._system.progress import Progress

_NO_GPUS = {"CUDA_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu"}
_NO_PYTHON = Environment(executable="", python="", kind="system", prefix="", base_prefix="", site="")


class _Prover(msgspec.Struct, kw_only=True):
    """What the frameworks' proofs have in common."""

    environment: Environment
    runs: dict[str, dict[str, str]]  # A device's name to the variables that select it.
    accept_cpu: bool
    obstacle: str = ""  # Why no framework may be started.
    timeout: float
    progress: Progress

    def attempts(self, framework: Framework) -> Iterator[Attempt]:
        name = framework.name
        if not proofs.is_installed(framework, self.environment):
            yield not_installed(framework, self.environment.executable)
            return
        if self.obstacle:
            yield Attempt(proof=Proof(framework=name, ok=False, detail=f"not started, since {self.obstacle}"))
            return
        for gpu_name, variables in self.runs.items():
            self.progress(f"Proving {name}" + (f" on the {gpu_name}" if len(self.runs) > 1 else ""))
            attempt = prove_framework(
                self.environment.executable,
                name,
                variables=variables,
                gpu_name=gpu_name,
                accept_cpu=self.accept_cpu,
                timeout=self.timeout,
            )
            if len(self.runs) > 1 and not attempt.proof.ok:
                attempt.proof.detail = f"with the {gpu_name}, {attempt.proof.detail}"
            yield attempt
            if attempt.cause:  # The build or a setting keeps it off every GPU alike.
                return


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
    named = proofs.named(frameworks)
    if sys.platform != "linux":
        raise OngpuError("ongpu does not yet run proofs on native Windows or macOS.", "Run it on Linux or in WSL.")
    environment = read_environment(interpreter) if interpreter else _NO_PYTHON
    prover = _Prover(
        environment=environment,
        runs={"GPU": _NO_GPUS},
        accept_cpu=or_cpu or cpu_only,
        timeout=timeout,
        progress=progress,
    )
    driver: list[DriverResult] = []
    of_machine: list[Finding] = []
    here = machine if machine and machine.is_here else None
    if not cpu_only:
        progress("Proving the driver")
        here = here or this_machine()
        obstacle = reason_not_to_call(here.snapshot)
        driver = [DriverResult(ok=False, detail=obstacle)] if obstacle else _prove_driver(timeout)
        of_machine = [] if all(result.ok for result in driver) else diagnose_machine(here.snapshot)
        prover.runs = _one_of_each_kind(driver)
        if not or_cpu:
            prover.obstacle = "the driver hangs" if driver[-1].timed_out else obstacle

    on_cpu = prover.accept_cpu and not any(result.ok for result in driver)
    chosen = named if frameworks else proofs.installed_for_gpu(environment)
    unproven = [one for one in chosen if on_cpu and one.gpu_only and proofs.is_installed(one, environment)]
    attempts = [result.as_attempt() for result in driver]
    attempts += [attempt for one in chosen if one not in unproven for attempt in prover.attempts(one)]
    counted = [attempt.proof for attempt in attempts if not (on_cpu and attempt.proof.framework == DRIVER)]
    diagnosis = diagnose_failures(attempts, interpreter, here) if interpreter else None
    return Verification(
        ok=all(proof.ok for proof in counted),
        interpreter=environment.executable,
        proofs=counted,
        unproven=[one.name for one in unproven],
        findings=explain_attempts(attempts, of_machine, environment, Path.cwd(), on_cpu=on_cpu, diagnosis=diagnosis),
    )


def diagnose_failures(attempts: Sequence[Attempt], interpreter: Path, here: Machine | None) -> Diagnosis | None:
    """What doctor says of the installed frameworks whose proofs failed."""
    failed = [one.proof.framework for one in attempts if not one.proof.ok and one.cause != "not-installed"]
    names = [name for name in dict.fromkeys(failed) if name != DRIVER]
    return doctor(names, python=str(interpreter), machines=[here] if here else None) if names else None


def reason_not_to_call(snapshot: Snapshot) -> str:
    hybrid = snapshot.hybrid.value
    if hybrid and hybrid.bbswitch == "off":  # Loading the driver now can leave the card unusable until a reboot.
        return "the GPU is switched off"
    return "the driver does not answer" if "cuda" in snapshot.driver.unresponsive else ""


def _prove_driver(timeout: float) -> list[DriverResult]:
    return msgspec.convert(prove_driver(min(timeout, 60)), list[DriverResult])


def _one_of_each_kind(driver: list[DriverResult]) -> dict[str, dict[str, str]]:
    """The first GPU, which programs get by default, and each other model: a build can have code for only some."""
    runs: dict[str, dict[str, str]] = {driver[0].name or "GPU": {}}
    for result in driver[1:]:
        if result.ok and result.name and result.uuid:
            runs.setdefault(result.name, {"CUDA_VISIBLE_DEVICES": result.uuid})
    return runs
