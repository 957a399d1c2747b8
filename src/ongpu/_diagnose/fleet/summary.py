"""The whole fleet: alike nodes in groups, the odd ones first."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, get_args

import msgspec

from ongpu._diagnose.fleet.merging import merged
from ongpu._diagnose.fleet.node import NodeReading
from ongpu._diagnose.fleet.peers import compare
from ongpu._model.finding import by_severity
from ongpu._model.fleet import SOUND, Fleet, Group, Kind, Node, Status
from ongpu._system.node_names import in_order

_OTHERS_WORK = {"gpu-busy", "gpu-out-of-memory"}


def summarise(judged: Iterable[NodeReading]) -> Fleet:
    readings = sorted(judged, key=lambda reading: in_order(reading.node.name))
    compare(readings)
    alike: dict[bytes, list[NodeReading]] = defaultdict(list)
    for reading in readings:
        _set_status(reading)
        alike[msgspec.json.encode(list(_kind(reading.node).values()))].append(reading)
    order = get_args(Status)
    ranked = sorted(alike.values(), key=lambda group: (order.index(group[0].node.status), len(group)))
    for number, group in enumerate(ranked):
        for reading in group:
            reading.node.group = number
    return Fleet(
        ok=all(reading.node.ok for reading in readings),
        groups=[Group(**_kind(group[0].node), nodes=[reading.node.name for reading in group]) for group in ranked],
        findings=merged((reading.node.name, reading.findings) for group in ranked for reading in group),
        nodes=[reading.node for reading in readings],
    )


def _kind(node: Node) -> dict[str, Any]:
    return {name: getattr(node, name) for name in Kind.__struct_fields__}


def _set_status(reading: NodeReading) -> None:
    node = reading.node
    causes = [finding.cause for finding in by_severity(reading.findings) if finding.severity != "note"]
    node.causes = list(dict.fromkeys(causes))
    errors = {finding.cause for finding in reading.findings if finding.severity == "error"}
    if node.gpus and errors:
        is_in_use = any(device.processes for device in reading.devices)
        node.status = "busy" if is_in_use and errors <= _OTHERS_WORK else "fault"
    elif node.gpus and node.causes:
        node.status = "warning"
    elif node.gpus:
        node.status = "different" if node.differences else "ok"
    node.ok = node.status in SOUND
