"""Measure the GPUs through the driver, then each framework on the first of them, and say what held them back."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ongpu._catalog.limits import core_count, link_limit, memory_limit
from ongpu._collect.devices import VISIBLE, confirmed, parse_devices, selecting
from ongpu._collect.interpreters import find_interpreter, read_environment
from ongpu._collect.machines import this_machine
from ongpu._collect.snapshot import take_snapshot
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.machine import diagnose_machine
from ongpu._diagnose.performance import diagnose_performance
from ongpu._diagnose.proofs import explain_attempts, explain_driver
from ongpu._jobs.verify import diagnose_failures, reason_not_to_call
from ongpu._model.bench import TIME_LIMIT, Benchmark, GpuBench
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.finding import has_error
from ongpu._model.snapshot import Snapshot
from ongpu._probe.bench import measure_gpus
from ongpu._prove import packages as proofs
from ongpu._prove.benchmarks import Races
from ongpu._system.progress import Progress

_LIMIT_SLACK = 1.02
_SECONDS_FOR_EACH_GPU = 30


def bench(
    frameworks: Sequence[str] = (),
    *,
    python: str | None = None,
    devices: str | None = None,
    timeout: float = TIME_LIMIT,
    progress: Progress,
) -> Benchmark:
    """The named frameworks, or with none named all that are installed. The name `driver` alone measures none."""
    named = proofs.named(frameworks, "bench")
    if sys.platform != "linux":
        raise OngpuError("ongpu does not yet measure on native Windows or macOS.", "Run it on Linux or in WSL.")
    environment = _environment(python, is_needed=bool(named)) if named or not frameworks else None
    variables, snapshot = _select(devices)
    progress("Measuring bandwidth")
    gpus, failures = _measure(snapshot, variables, timeout)
    cuda = snapshot.driver.cuda.value
    result = Benchmark(
        ok=False, driver=snapshot.driver.version.value, driver_cuda=cuda.version if cuda else None, gpus=gpus
    )
    if failures:
        result.findings += explain_driver(failures, diagnose_machine(snapshot))
    first = next((at for at, gpu in enumerate(gpus) if not gpu.error), None)
    if environment and first is not None:
        chosen = named or proofs.installed_for_gpu(environment, "bench")
        races = Races(environment, _only(first, variables), gpus[first], timeout, progress)
        outcomes = races.run(chosen)
        attempts = [attempt for attempt, _ in outcomes]
        diagnosis = diagnose_failures(attempts, Path(environment.executable), this_machine(snapshot))
        result.interpreter, result.frameworks = environment.executable, [measured for _, measured in outcomes]
        result.findings += explain_attempts(attempts, [], environment, Path.cwd(), on_cpu=False, diagnosis=diagnosis)
    result.findings += [finding for gpu in gpus for finding in diagnose_performance(gpu, Facts.of(snapshot))]
    result.ok = not has_error(result.findings)
    return result


def _environment(python: str | None, *, is_needed: bool) -> Environment | None:
    """The GPU can be measured on a machine that has no other Python than ongpu's."""
    try:
        interpreter = find_interpreter(python)
    except InputError:
        if python is not None or is_needed:
            raise
        return None
    return read_environment(interpreter)


def _select(devices: str | None) -> tuple[dict[str, str], Snapshot]:
    """The variables that leave only these GPUs visible, and the machine as it then looks."""
    if devices is None:
        return {}, take_snapshot()
    entries = parse_devices(devices)
    snapshot = take_snapshot({**os.environ, **selecting(entries)})
    corrected = confirmed(entries, snapshot, os.environ)
    variables = selecting(corrected)
    return variables, snapshot if corrected == entries else take_snapshot({**os.environ, **variables})


def _only(ordinal: int, variables: Mapping[str, str]) -> dict[str, str]:
    """Variables that leave visible only one of the GPUs that `variables` do."""
    visible = variables.get(VISIBLE, os.environ.get(VISIBLE))
    return {**variables, VISIBLE: visible.split(",")[ordinal] if visible else str(ordinal)}


def _measure(snapshot: Snapshot, variables: Mapping[str, str], timeout: float) -> tuple[list[GpuBench], list[str]]:
    """The GPUs, and what failed."""
    if obstacle := reason_not_to_call(snapshot):
        return [], [obstacle]
    limit = min(timeout, _SECONDS_FOR_EACH_GPU) * max(1, sum(gpu.visible for gpu in snapshot.gpus))
    answer = measure_gpus(limit, env={**os.environ, **variables})
    gpus = msgspec.convert(answer["gpus"], list[GpuBench])
    for gpu in gpus:
        _complete(gpu, snapshot)
    failures = [f"with the {gpu.title}, {gpu.error}" for gpu in gpus if gpu.error]
    return gpus, [*failures, *filter(None, [answer["error"]])]


def _complete(gpu: GpuBench, snapshot: Snapshot) -> None:
    """Add what the driver does not say itself."""
    if known := next((one for one in snapshot.gpus if gpu.address and one.address == gpu.address), None):
        gpu.index, gpu.facts.architecture = known.index, known.architecture
    gpu.facts.cores = core_count(gpu.facts)
    gpu.transfers.sort(key=lambda transfer: transfer.direction == "on_device")
    for transfer in gpu.transfers:
        limit = memory_limit(gpu) if transfer.direction == "on_device" else link_limit(gpu)
        # A virtual machine can make up its link, and a small copy stays in the cache. What was passed is no limit.
        transfer.limit = limit if limit and transfer.bytes_per_second <= limit * _LIMIT_SLACK else None
