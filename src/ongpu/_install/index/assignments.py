"""Packages that are tied to one index. uv applies the rules, from a made-up project that states them."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from ongpu._catalog.markers import marker_environment
from ongpu._install.index.references import expanded
from ongpu._model.plan import Assignment, Sources
from ongpu._model.versions import minor_version


def is_marker(text: str) -> bool:
    try:
        _holds(text, {})
    except ValueError:
        return False
    return True


def settled(sources: Sources, platform: str, python: str) -> Sources:
    """With only the assignments that hold on this platform and Python."""
    if not sources.assigned:
        return sources
    markers = marker_environment(platform, minor_version(python))
    holding = [tie for tie in sources.assigned if _holds(tie.marker, markers)]
    return replace(sources, assigned=[replace(tie, marker="") for tie in holding])


def assignment_of(name: str, sources: Sources) -> Assignment | None:
    """A marker that is not settled yet is judged for this Python."""
    for tie in sources.assigned:
        if tie.package == name and _holds(tie.marker, {}):
            return tie
    return None


def page_of(tie: Assignment) -> str:
    """The place that lists this package's files, for --find-links."""
    return tie.url if tie.flat else f"{tie.url.rstrip('/')}/{tie.package}/"


def index_options(line: str, name: str, sources: Sources) -> list[str]:
    """For a command that installs this requirement alone. Empty unless its package is assigned."""
    tie = assignment_of(name, sources)
    if tie is None or sources.is_closed or " @ " in line:
        return []
    return ["--no-index", "--find-links", tie.url] if tie.flat else ["--index-url", tie.url]


def project_text(dependencies: Sequence[str], ties: Sequence[Assignment], sources: Sources) -> str:
    """Only a project can tie a package to one index, and keep that index from every other package."""
    names: dict[tuple[str, bool], str] = {}
    lines = ["[project]", 'name = "the-plan"', 'version = "0"', f"dependencies = {json.dumps(dependencies)}"]
    lines.append("[tool.uv.sources]")
    for tie in ties:
        # uv finds an index's login by its name, so that is kept where it can be.
        free = f"{tie.index}-{len(names)}" if tie.index in names.values() else tie.index
        lines.append(f'"{tie.package}" = {{ index = "{names.setdefault((tie.url, tie.flat), free)}" }}')
    for (url, flat), name in names.items():
        address = json.dumps(expanded(url, sources.secrets), ensure_ascii=False)
        lines += ["[[tool.uv.index]]", f'name = "{name}"', f"url = {address}", "explicit = true"]
        lines.append(f'format = "{"flat" if flat else "simple"}"')
    return "\n".join(lines) + "\n"


def _holds(marker: str, environment: dict[str, str]) -> bool:
    if not marker:
        return True
    from packaging.markers import Marker

    return Marker(marker).evaluate(environment)
