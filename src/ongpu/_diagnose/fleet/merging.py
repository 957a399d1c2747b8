"""One finding for all the nodes that have it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from ongpu._model.finding import Finding, by_severity
from ongpu._model.fleet import FleetFinding
from ongpu._system.node_names import folded

_MOST_EVIDENCE = 8


def merged(found: Iterable[tuple[str, Sequence[Finding]]]) -> list[FleetFinding]:
    """Merge the nodes' findings. Errors come first, and nodes that need another fix stay apart."""
    alike: dict[bytes, list[tuple[str, Finding]]] = defaultdict(list)
    for name, findings in found:
        for finding in findings:
            essence = msgspec.structs.replace(finding, evidence=[], symptoms=[])
            alike[msgspec.json.encode(essence)].append((name, finding))
    return by_severity(map(_joined, alike.values()))


def _joined(cases: Sequence[tuple[str, Finding]]) -> FleetFinding:
    """One finding from its cases. Evidence that only some of the nodes have is said of those."""
    nodes = list(dict.fromkeys(name for name, _ in cases))
    having: dict[str, set[str]] = defaultdict(set)
    for name, finding in cases:
        for line in finding.evidence:
            having[line].add(name)
    evidence = [line if len(names) == len(nodes) else f"{folded(names)}: {line}" for line, names in having.items()]
    if len(evidence) > _MOST_EVIDENCE and len(nodes) > 1:
        evidence[_MOST_EVIDENCE:] = [f"and {len(evidence) - _MOST_EVIDENCE} more such lines"]
    return FleetFinding(**{**msgspec.structs.asdict(cases[0][1]), "evidence": evidence}, nodes=nodes)
