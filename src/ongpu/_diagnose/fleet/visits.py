"""What a visit adds to a node's snapshot: its proofs and its environment, or the reason that there is no snapshot."""

from collections.abc import Sequence

from msgspec.structs import replace

from ongpu._clusters.visit import Visit
from ongpu._diagnose.fleet.node import NodeReading, SharedEnvironment, read_node
from ongpu._diagnose.performance import diagnose_performance
from ongpu._diagnose.proofs import explain_driver
from ongpu._diagnose.steps import by_hand
from ongpu._diagnose.verdicts import UNCHECKED
from ongpu._model.bench import GpuBench
from ongpu._model.finding import Finding, has_error
from ongpu._model.fleet import Absence, Bandwidth, Node
from ongpu._model.proof import Proof
from ongpu._model.snapshot import Snapshot

_ABSENCES: dict[Absence, tuple[str, str]] = {
    "unreachable": ("Unreachable", "Check that it is on, and that its sshd or slurmd lets you in."),
    "hanging": ("No answer in time", "Look for a stale mount or a stuck driver there, or raise --timeout."),
    "junk": ("The answer is junk", "Check that `python3 -c pass` and the login scripts work there."),
    "unreadable": ("The snapshot is unreadable", "Take it again with `ongpu snapshot -o FILE` on that machine."),
    "no-python": (
        "No Python 3.6 or later, with ctypes and zlib",
        "Put a python3 on its PATH, or give --env a shared environment.",
    ),
    "refused": (
        "The probe was not started",
        "Give srun or Ansible what it needs after `--`, as in `-- --account=lab`.",
    ),
    "drained": ("Out of service", "Check it once it is back, or reach it over ssh with --inventory."),
    "busy": ("Busy with other work", "Check it later, or reach it over ssh with --inventory."),
}


def absent_node(name: str, absence: Absence, detail: str) -> NodeReading:
    """A node that gave no snapshot. What was not checked never counts as fine."""
    summary, advice = _ABSENCES[absence]
    finding = Finding(cause=UNCHECKED, summary=summary, evidence=[detail] if detail else [], fix=[by_hand(advice)])
    return NodeReading(node=Node(name=name, status=absence, detail=detail), findings=[finding])


def visited_node(
    name: str, snapshot: Snapshot, visit: Visit, shared: SharedEnvironment | None, *, prove: bool
) -> NodeReading:
    reading = read_node(name, snapshot, shared)
    if shared and visit.interpreter_fault:
        # Whatever the environment's files say, nothing in it runs on this node.
        evidence = [f"{shared.environment.executable} {visit.interpreter_fault}"]
        fix = by_hand("Mount it at the same path there, with the Python that it links to.")
        fault = Finding(cause="not-installed", summary="The environment does not start", evidence=evidence, fix=[fix])
        reading.findings = [*(finding for finding in reading.findings if not finding.frameworks), fault]
        node = reading.node
        node.frameworks = [replace(framework, verdict="broken", cause=fault.cause) for framework in node.frameworks]
    if prove:
        add_proofs(reading, [result.as_proof() for result in visit.proofs], visit.measured.gpus, visit.measured.error)
    return reading


def add_proofs(reading: NodeReading, proofs: Sequence[Proof], measured: Sequence[GpuBench], error: str) -> None:
    """Add the proofs and the measurements. `error` is why no GPU could be measured."""
    node = reading.node
    node.proofs = list(proofs)
    failed = [proof for proof in proofs if not proof.ok]
    failures = [f"with the {proof.device}, {proof.detail}" if proof.device else proof.detail for proof in failed]
    lapses = [*(f"with the {gpu.title}, {gpu.error}" for gpu in measured if gpu.error), *filter(None, [error])]
    if not any(finding.severity == "error" and not finding.frameworks for finding in reading.findings):
        reading.findings += [*explain_driver(failures, [], "The driver failed its proof"), *explain_driver(lapses, [])]
    if not proofs and not has_error(reading.findings):
        fix = by_hand("Ask for a GPU with --gres.")
        reading.findings.append(Finding(cause=UNCHECKED, severity="warning", summary="No GPU to prove", fix=[fix]))
    indexes = {device.address: device.index for device in reading.devices if device.address}
    for gpu in measured:
        gpu.index = indexes.get(gpu.address or "")
        reading.findings += diagnose_performance(gpu, reading.facts)
        for copy in gpu.transfers:
            if (copy.direction, copy.memory) == ("to_device", "pinned"):
                node.bandwidth.append(Bandwidth(device=gpu.name, index=gpu.index, to_device=copy.bytes_per_second))
