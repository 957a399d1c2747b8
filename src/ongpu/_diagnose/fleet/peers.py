"""What shows only beside other nodes: another driver, fewer GPUs, a slower link."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from ongpu._diagnose.causes.hardware import gpu_lost, gpu_shared, pcie_link_slow
from ongpu._diagnose.fleet.node import NodeReading
from ongpu._model.finding import Severity
from ongpu._model.fleet import Node

_SLOW = 0.7  # Of the peers' median. Half the lanes, or the generation before, give 0.5.
_FEWEST_TO_COMPARE = 3


def compare(readings: Sequence[NodeReading]) -> None:
    """Add to each node's differences and findings."""
    nodes = [reading.node for reading in readings]
    # A job that was allotted only some GPUs says nothing of how many there are.
    _mark_unusual([reading.node for reading in readings if reading.gpu_count is not None], "gpus", _is_stray)
    _mark_unusual(nodes, "driver", _is_rare)
    _mark_unusual(nodes, "system", _is_rare)
    peers: dict[tuple[str, ...], list[NodeReading]] = defaultdict(list)
    for reading in readings:
        peers[reading.models].append(reading)
    for alike in peers.values():
        _compare_counts([peer for peer in alike if peer.gpu_count])
        _compare_links(alike)
        _compare_bandwidth([peer for peer in alike if not _has(peer, gpu_shared.CAUSE.name)])


def _is_rare(count: int, most: int) -> bool:
    return count * 2 <= most


def _is_stray(count: int, most: int) -> bool:
    """Hardware comes in batches, and a batch is nothing odd."""
    return _is_rare(count, most) and count <= max(2, most // 20)


def _mark_unusual(nodes: Sequence[Node], trait: str, is_unusual: Callable[[int, int], bool]) -> None:
    counts = Counter(filter(None, (getattr(node, trait) for node in nodes)))
    for usual, most in counts.most_common(1):
        for node in nodes:
            if (value := getattr(node, trait)) and is_unusual(counts[value], most):
                label = "driver " if trait == "driver" else ""
                node.differences.append(f"{label}{value}, where most have {usual}")


def _has(reading: NodeReading, cause: str) -> bool:
    return any(finding.cause == cause for finding in reading.findings)


def _compare_counts(peers: Sequence[NodeReading]) -> None:
    counts = Counter(peer.gpu_count or 0 for peer in peers)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    for reading in (peer for peer in peers if not _has(peer, gpu_lost.CAUSE.name)):
        count, facts = reading.gpu_count or 0, reading.facts
        evidence = [f"it has {count}, and other nodes with the same CPU and GPU model have {usual}"]
        # Nodes are often bought half full, and hardly ever with seven of eight.
        if 1 < count == usual - 1 and _is_rare(counts[count], counts[usual]):
            reading.findings.append(gpu_lost.CAUSE.found(facts, "A GPU is missing", evidence, "error", "likely"))
        elif count < usual and (_is_stray(counts[count], counts[usual]) or 2 < count == usual - 1):
            reading.findings.append(gpu_lost.CAUSE.found(facts, "GPUs may be missing", evidence, "warning", "possible"))


def _compare_links(peers: Sequence[NodeReading]) -> None:
    """Compare each link's width, and the generation that it allows: an idle one drops its generation by design."""
    best: dict[str, tuple[int, int]] = {}
    for device in (device for peer in peers for device in peer.devices):
        width, generation = best.get(device.name, (0, 0))
        best[device.name] = max(width, device.link_width or 0), max(generation, device.link_generation_max or 0)
    for reading in (peer for peer in peers if not _has(peer, pcie_link_slow.CAUSE.name)):
        narrow, old = [], []
        for device in reading.devices:
            width, generation = best[device.name]
            if 0 < (device.link_width or 0) < width:
                narrow.append(f"GPU {device.index} has {device.link_width} lanes, and others of its model {width}")
            if 0 < (allowed := device.link_generation_max or 0) < generation:
                old.append(f"GPU {device.index} is held to generation {allowed}, and others of its model {generation}")
        # Desktop boards split their lanes between the slots.
        is_desktop = all("GeForce" in device.name and (device.link_width or 0) >= 8 for device in reading.devices)
        _add_slow_link(reading, "A PCIe link is narrow", narrow, "note" if is_desktop else "warning")
        _add_slow_link(reading, "A PCIe link is below its speed", old, "warning", state="generation")


def _compare_bandwidth(peers: Sequence[NodeReading]) -> None:
    figures: dict[str, list[float]] = defaultdict(list)
    for measured in (measured for peer in peers for measured in peer.node.bandwidth):
        figures[measured.device].append(measured.to_device)
    usual = {model: statistics.median(its) for model, its in figures.items() if len(its) >= _FEWEST_TO_COMPARE}
    for reading in (peer for peer in peers if not _has(peer, pcie_link_slow.CAUSE.name)):
        evidence = []
        for measured in reading.node.bandwidth:
            if measured.to_device < _SLOW * usual.get(measured.device, 0):
                gpu = "a GPU" if measured.index is None else f"GPU {measured.index}"
                own, theirs = measured.to_device / 1e9, usual[measured.device] / 1e9
                evidence.append(f"{gpu} takes {own:.1f} GB/s, and its peers {theirs:.1f}")
        _add_slow_link(reading, "Copies to a GPU are slow", evidence, "warning")


def _add_slow_link(peer: NodeReading, summary: str, evidence: list[str], severity: Severity, state: str = "") -> None:
    if evidence:
        facts = peer.facts.about(state=state)
        peer.findings.append(pcie_link_slow.CAUSE.found(facts, summary, evidence, severity, "likely"))
