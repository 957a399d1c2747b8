"""A fleet: the verdict, the groups with the odd ones first, and each finding once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from ongpu._model.fleet import Fleet, Group, Kind, Node, Status
from ongpu._render.findings import finding_lines
from ongpu._render.terminal import BAD, GOOD, NOTE, UNSURE, WARN, Line, styled
from ongpu._system.node_names import folded
from ongpu._system.words import with_version

STATUS_WORDS: dict[Status, str] = {
    "fault": "at fault",
    "unreachable": "unreachable",
    "hanging": "hanging",
    "junk": "talking junk",
    "unreadable": "unreadable",
    "no-python": "without Python",
    "refused": "refused",
    "drained": "drained",
    "busy": "busy",
    "warning": "with a warning",
    "different": "different",
    "ok": "fine",
}
_VERDICT_WORDS = {"broken": "broken", "cpu": "on the CPU", "unknown": "not known", "gpu": "should run"}
_MARKS = {"fault": BAD, "warning": WARN, "different": NOTE, "ok": GOOD}


def fleet_lines(fleet: Fleet) -> Iterator[Line]:
    yield [GOOD if fleet.ok else BAD, styled(headline(fleet), "bold")]
    yield ""
    for group, nodes in zip(fleet.groups, members(fleet), strict=True):
        title = f"{len(nodes)} {STATUS_WORDS[group.status]}"
        yield [_MARKS.get(group.status, UNSURE), styled(title, "bold"), "  ", folded(group.nodes)]
        yield from (f"    {line}" for line in filter(None, [_make_up(group), *remarks(group, nodes)]))
    for finding in fleet.findings:
        title_line, *rest = finding_lines([finding])
        yield from ("", title_line, ["    ", styled(f"on {folded(finding.nodes)}", "bold")], *rest)
    if fleet.ok and not any(node.proofs for node in fleet.nodes):
        yield ""
        yield "Nothing was computed, so this is not proven. `ongpu fleet check --prove` runs a kernel on each GPU."


def headline(fleet: Fleet) -> str:
    counts = ", ".join(f"{count} {STATUS_WORDS[status]}" for status, count in status_counts(fleet).items())
    return f"1 node: {counts}" if len(fleet.nodes) == 1 else f"{len(fleet.nodes)} nodes: {counts}"


def status_counts(fleet: Fleet) -> dict[Status, int]:
    counts = Counter(node.status for node in fleet.nodes)
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def members(fleet: Fleet) -> list[list[Node]]:
    groups: list[list[Node]] = [[] for _ in fleet.groups]
    for node in fleet.nodes:
        groups[node.group].append(node)
    return groups


def remarks(kind: Kind, nodes: Sequence[Node]) -> Iterator[str]:
    """All that is to say of these alike nodes, beyond what they are made of."""
    if kind.causes and kind.gpus:
        yield f"found: {', '.join(kind.causes)}"
    yield from kind.differences
    for verdict, words in _VERDICT_WORDS.items():
        judged = [framework for framework in kind.frameworks if framework.verdict == verdict]
        if judged:
            yield f"{words}: {', '.join(with_version(framework.name, framework.version) for framework in judged)}"
    proofs, rates = [], []
    for node in nodes:
        proofs += node.proofs
        rates += [bandwidth.to_device / 1e9 for bandwidth in node.bandwidth]
    if proofs:
        yield f"proven: {sum(proof.ok for proof in proofs)} of {len(proofs)} GPUs"
    if rates:
        slowest, fastest = f"{min(rates):.1f}", f"{max(rates):.1f}"
        yield f"to the GPU: {slowest} GB/s" if slowest == fastest else f"to the GPU: {slowest} to {fastest} GB/s"


def _make_up(group: Group) -> str:
    return "; ".join(filter(None, [group.gpus, group.driver and f"driver {group.driver}", group.system]))
