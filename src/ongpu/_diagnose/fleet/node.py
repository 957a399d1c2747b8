"""One node, judged by itself. A workstation can spare a GPU that is lost, and a node cannot."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from ongpu._diagnose.case import Case
from ongpu._diagnose.causes.hardware import gpu_hidden, gpu_lost
from ongpu._diagnose.environment import diagnose, system_words
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.machine import diagnose_machine
from ongpu._model.diagnosis import Diagnosis
from ongpu._model.environment import Environment
from ongpu._model.fact import present, unknown
from ongpu._model.finding import Finding
from ongpu._model.fleet import Node
from ongpu._model.snapshot import Driver, NvmlDevice, Snapshot

_ALLOTMENTS = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE")


class NodeReading(Struct, kw_only=True):
    """A node, and the little that is kept of its snapshot to compare it with others."""

    node: Node
    findings: list[Finding] = []
    facts: Facts = field(default_factory=Facts)
    models: tuple[str, ...] = ()  # Of its CPU and GPUs. Nodes with the same are peers.
    gpu_count: int | None = None  # None when the probe may have seen only some.
    devices: list[NvmlDevice] = []


class SharedEnvironment(Struct):
    """An environment that all nodes mount."""

    environment: Environment
    snapshots: str  # The folder of the nodes' snapshots. A fix names it, so that it fits them all.


def read_node(name: str, snapshot: Snapshot, shared: SharedEnvironment | None = None) -> NodeReading:
    """Diagnose a node, with the shared environment in place of its own if there is one."""
    if shared:
        snapshot = replace(snapshot, environment=present(shared.environment))
    case = Case(snapshot=snapshot)
    findings = [
        _as_fault(finding) if finding.cause == gpu_lost.CAUSE.name else finding
        for finding in diagnose_machine(snapshot)
    ]
    if _has_no_allotment(case, findings):
        findings = [_excused(finding) if finding.cause == gpu_hidden.CAUSE.name else finding for finding in findings]
        snapshot = replace(snapshot, origin="described", driver=Driver(version=snapshot.driver.version))
    elif case.works and not any(finding.cause == gpu_lost.CAUSE.name for finding in findings):
        findings += _missing_gpus(case)
    is_whole = _sees_every_gpu(case)
    counts = Counter(gpu.name for gpu in snapshot.gpus)
    node = Node(
        name=name,
        status="ok",
        gpus=", ".join(f"{count} x {model}" for model, count in sorted(counts.items())) or "no GPU",
        driver=snapshot.driver.version.value or "",
        system=system_words(snapshot),
    )
    if snapshot.environment.value:
        diagnosis = _diagnose_once(msgspec.json.encode(_at_rest(snapshot)), shared.snapshots if shared else None)
        node.frameworks = [framework for framework in diagnosis.frameworks if framework.counts]
        findings += [
            finding for finding in diagnosis.findings if finding.frameworks or snapshot.environment.value.failure
        ]
    cpu = snapshot.system.cpu.value
    return NodeReading(
        node=node,
        findings=findings,
        facts=replace(case.facts, variables={}),
        models=(cpu.model if cpu else "", *sorted(counts)),
        gpu_count=len(snapshot.gpus) if is_whole else None,
        devices=case.nvml_devices,
    )


@lru_cache(maxsize=256)
def _diagnose_once(snapshot: bytes, snapshots: str | None) -> Diagnosis:
    """An environment takes far longer to judge than a machine, and most nodes are alike."""
    return diagnose(msgspec.json.decode(snapshot, type=Snapshot), machine_file=snapshots)


def _at_rest(snapshot: Snapshot) -> Snapshot:
    """Without what changes by the minute, and has no bearing on an environment."""
    driver = replace(snapshot.driver, kernel_log=unknown())
    if nvml := driver.nvml.value:
        idle = [replace(device, memory_used=None, memory_free=None, processes=[]) for device in nvml.devices]
        driver.nvml = present(replace(nvml, devices=[replace(card, link_generation=None) for card in idle]))
    system = replace(snapshot.system, memory=unknown(), limits=unknown(), shared_memory=unknown())
    variables = {name: "" if name.startswith("SLURM_") else value for name, value in snapshot.variables.items()}
    return replace(snapshot, taken="", system=system, driver=driver, variables=variables)


def _has_no_allotment(case: Case, findings: list[Finding]) -> bool:
    is_hidden = any(finding.cause == gpu_hidden.CAUSE.name for finding in findings)
    return is_hidden and case.in_scheduled_job and not any(name in case.snapshot.variables for name in _ALLOTMENTS)


def _as_fault(finding: Finding) -> Finding:
    return replace(finding, severity="error")


def _excused(finding: Finding) -> Finding:
    summary = "The job was allotted no GPU, so only the driver's version and the kind of GPU were judged"
    return replace(finding, severity="note", confidence="certain", summary=summary, evidence=[], symptoms=[])


def _is_confined(case: Case) -> bool:
    return case.in_scheduled_job or case.in_container or not all(node.accessible for node in case.gpu_nodes)


def _sees_every_gpu(case: Case) -> bool:
    """A job's cgroup hides GPUs from the driver, and not from the bus."""
    return not case.in_scheduled_job or bool(case.cards)


def _missing_gpus(case: Case) -> Iterator[Finding]:
    """Those that the scheduler or the bus has, and the driver has not."""
    gpus, variables = case.snapshot.gpus, case.snapshot.variables
    allotted = variables["SLURM_STEP_GPUS"].count(",") + 1 if variables.get("SLURM_STEP_GPUS") else 0
    started = [gpu for gpu in gpus if {"cuda", "nvml"} & set(gpu.seen_by)]
    evidence = []
    if len(started) < allotted and all(device.mig_instances is None for device in case.nvml_devices):
        evidence.append(f"Slurm allotted {allotted} GPUs, and the driver lists {len(started)}")
    if case.nvml_devices and not _is_confined(case):
        # A card of another model may be there only for the display, and one that vfio has serves a virtual machine.
        models, known = {gpu.pci_id for gpu in started}, {gpu.address for gpu in started}
        idle = (card for card in case.cards if card.device in models and card.driver != "vfio-pci")
        evidence += [
            f"the driver does not list the card at {card.address}" for card in idle if card.address not in known
        ]
    if evidence:
        yield gpu_lost.CAUSE.found(case.facts, "A GPU is missing", evidence, confidence="likely")
