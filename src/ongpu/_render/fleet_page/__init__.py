"""A fleet as one page that needs no network. All of it is there without its script, which only filters."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from ongpu._model.fleet import SOUND, Fleet, FleetFinding, Group, Node, Status
from ongpu._render.findings import grade_words, step_text
from ongpu._render.fleet import STATUS_WORDS, headline, members, remarks, status_counts
from ongpu._render.terminal import printable
from ongpu._system.node_names import folded

_MOST_LABELLED = 120  # With more nodes than this, the map's tiles are too small for names.


class _Markup(str):
    """What `_tag` has made. Any other text is escaped."""

    __slots__ = ()


def _tag(tag: str, /, *children: str | Iterable[str], **attributes: object) -> _Markup:
    """An element. An attribute is named as in `class_` or `data_group`."""
    opening = tag
    for name, value in attributes.items():
        opening += f' {name.strip("_").replace("_", "-")}="{_safe(str(value))}"'
    if tag in ("meta", "input"):
        return _Markup(f"<{opening}>")
    parts: list[str] = []
    for child in children:
        parts += [child] if isinstance(child, str) else child
    return _Markup(f"<{opening}>{''.join(map(_safe, parts))}</{tag}>")


def _safe(text: str) -> str:
    return text if isinstance(text, _Markup) else escape(printable(text))


def fleet_page(fleet: Fleet) -> str:
    style, script = (_Markup((files(__name__) / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("title", f"ongpu fleet: {headline(fleet)}"),
        _tag("style", style),
    )
    body = _tag(
        "body",
        _tag("header", _tag("p", "ongpu fleet", class_="dim"), _tag("h1", headline(fleet))),
        _filters(fleet),
        _section("Nodes", _map(fleet.nodes), _tag("p", "Choose a node to see it.", id="chosen", aria_live="polite")),
        _section("Groups of alike nodes", _groups(fleet)),
        _section("Findings", *_findings(fleet)) if fleet.findings else "",
        _tag("script", script),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _section(title: str, *children: str) -> _Markup:
    return _tag("section", _tag("h2", title), *children)


def _tone(status: Status) -> str:
    return status if status in ("fault", *SOUND) else "unjudged"


def _filters(fleet: Fleet) -> _Markup:
    chips = (
        _tag(
            "label",
            _tag("input", type="checkbox", name="status", value=status),
            _tag("i", class_=_tone(status)),
            f"{count} {STATUS_WORDS[status]}",
        )
        for status, count in status_counts(fleet).items()
    )
    return _tag(
        "form",
        _tag("div", chips),
        _tag(
            "div",
            _tag("input", type="search", name="search", placeholder="Node name", aria_label="Node name"),
            _choice("gpus", "Any GPU", (group.gpus for group in fleet.groups)),
            _choice("driver", "Any driver", (group.driver for group in fleet.groups)),
            _choice("cause", "Any cause", (cause for group in fleet.groups for cause in group.causes)),
            _tag("button", "Clear", type="reset"),
            _tag("output", name="count"),
        ),
        autocomplete="off",
    )


def _choice(name: str, any_words: str, values: Iterable[str]) -> _Markup:
    options = (_tag("option", value, value=value) for value in sorted(set(values)) if value)
    return _tag("select", _tag("option", any_words, value=""), options, name=name, aria_label=name)


def _map(nodes: Sequence[Node]) -> _Markup:
    tiles = (
        _tag(
            "button",
            _tag("span", node.name),
            class_=_tone(node.status),
            title="; ".join(filter(None, _about(node))),
            data_group=node.group,
        )
        for node in nodes
    )
    return _tag("div", tiles, id="map", class_="labelled" if len(nodes) <= _MOST_LABELLED else "dense")


def _about(node: Node) -> Iterator[str]:
    yield from (f"{node.name}: {STATUS_WORDS[node.status]}", node.detail, node.gpus)
    yield from (node.driver and f"driver {node.driver}", *remarks(node, [node]))


def _groups(fleet: Fleet) -> _Markup:
    titles = (_tag("th", title) for title in ("Status", "Nodes", "GPUs", "Driver", "System", "Remarks"))
    rows = map(_group, fleet.groups, members(fleet))
    return _tag("div", _tag("table", _tag("thead", _tag("tr", titles)), _tag("tbody", rows)), class_="scrolls")


def _group(group: Group, nodes: Sequence[Node]) -> _Markup:
    return _tag(
        "tr",
        _tag("td", _tag("i", class_=_tone(group.status)), f"{len(nodes)} {STATUS_WORDS[group.status]}"),
        _tag("td", folded(group.nodes), class_="names"),
        (_tag("td", text) for text in (group.gpus, group.driver, group.system)),
        _tag("td", (_tag("div", line) for line in remarks(group, nodes))),
        data_status=group.status,
        data_gpus=group.gpus,
        data_driver=group.driver,
        data_causes=" ".join(group.causes),
    )


def _findings(fleet: Fleet) -> Iterator[_Markup]:
    places = {node.name: str(place) for place, node in enumerate(fleet.nodes)}
    for finding in fleet.findings:
        tiles = " ".join(places[name] for name in finding.nodes)
        yield _tag("article", _finding(finding), class_=finding.severity, data_cause=finding.cause, data_tiles=tiles)


def _finding(finding: FleetFinding) -> Iterator[_Markup]:
    yield _tag("h3", finding.summary, _tag("small", f"{finding.cause}, {finding.severity}, {finding.confidence}"))
    yield _tag("p", folded(finding.nodes, most=40), class_="names")
    lines = [*finding.evidence, *(f"as a result: {symptom}" for symptom in finding.symptoms)]
    yield _tag("ul", (_tag("li", line) for line in lines))
    for step in finding.fix:
        yield _tag("p", _tag("b", "Fix "), step.reason, _tag("small", grade_words(step)))
        yield from (_tag("pre", text) for text in step_text(step))
