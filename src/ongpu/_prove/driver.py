"""Prove and measure the GPUs through the bare driver."""

import os
from collections.abc import Mapping, Sequence

import msgspec

from ongpu._catalog.limits import core_count, link_limit, memory_limit
from ongpu._model.bench import GpuBench
from ongpu._model.proof import DriverResult
from ongpu._model.snapshot import Snapshot
from ongpu._probe.bench import measure_gpus
from ongpu._probe.driver_proof import prove_driver

_SECONDS_TO_PROVE = 60
_SECONDS_TO_MEASURE = 30  # For each GPU.
_LIMIT_SLACK = 1.02


def reason_not_to_call(snapshot: Snapshot) -> str:
    """Why the driver must be left alone, if it must."""
    hybrid = snapshot.hybrid.value
    if hybrid and hybrid.bbswitch == "off":  # Loading the driver now can leave the card unusable until a reboot.
        return "the GPU is switched off"
    return "the driver does not answer" if "cuda" in snapshot.driver.unresponsive else ""


def prove_gpus(snapshot: Snapshot, timeout: float) -> list[DriverResult]:
    if obstacle := reason_not_to_call(snapshot):
        return [DriverResult(ok=False, detail=obstacle)]
    return msgspec.convert(prove_driver(min(timeout, _SECONDS_TO_PROVE)), list[DriverResult])


def one_of_each_kind(results: Sequence[DriverResult]) -> dict[str, dict[str, str]]:
    """The variables that select the default GPU, and each other model: a build can have code for only some."""
    devices: dict[str, dict[str, str]] = {results[0].name or "GPU": {}}
    for result in results[1:]:
        if result.ok and result.name and result.uuid:
            devices.setdefault(result.name, {"CUDA_VISIBLE_DEVICES": result.uuid})
    return devices


def measure(snapshot: Snapshot, variables: Mapping[str, str], timeout: float) -> tuple[list[GpuBench], list[str]]:
    """Measure the GPUs that the variables leave visible. Returns them, and what failed."""
    if obstacle := reason_not_to_call(snapshot):
        return [], [obstacle]
    visible = [gpu for gpu in snapshot.gpus if gpu.visible]
    answer = measure_gpus(min(timeout, _SECONDS_TO_MEASURE) * max(1, len(visible)), env={**os.environ, **variables})
    gpus = msgspec.convert(answer["gpus"], list[GpuBench])
    for gpu in gpus:
        _complete(gpu, snapshot)
    failures = [f"with the {gpu.title}, {gpu.error}" for gpu in gpus if gpu.error]
    if answer["error"]:
        failures.append(answer["error"])
    return gpus, failures


def _complete(gpu: GpuBench, snapshot: Snapshot) -> None:
    """Add what the driver does not say itself."""
    for known in snapshot.gpus:
        if gpu.address and known.address == gpu.address:
            gpu.index, gpu.facts.architecture = known.index, known.architecture
            break
    gpu.facts.cores = core_count(gpu.facts)
    gpu.transfers.sort(key=lambda transfer: transfer.direction == "on_device")
    for transfer in gpu.transfers:
        limit = memory_limit(gpu) if transfer.direction == "on_device" else link_limit(gpu)
        # A virtual machine can make up its link, and a small copy stays in the cache. What was passed is no limit.
        transfer.limit = limit if limit and transfer.bytes_per_second <= limit * _LIMIT_SLACK else None
