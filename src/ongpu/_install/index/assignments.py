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
    """The sources with only the assignments that hold on this platform and Python."""
    if not sources.assigned:
        return sources
    markers = marker_environment(platform, minor_version(python))
    holding = [assignment for assignment in sources.assigned if _holds(assignment.marker, markers)]
    return replace(sources, assigned=[replace(assignment, marker="") for assignment in holding])


def assignment_of(name: str, sources: Sources) -> Assignment | None:
    """The package's assignment to an index. A marker that is not settled yet is judged for this Python."""
    for assignment in sources.assigned:
        if assignment.package == name and _holds(assignment.marker, {}):
            return assignment
    return None


def page_of(assignment: Assignment) -> str:
    """The place that lists this package's files, for --find-links."""
    return assignment.url if assignment.flat else f"{assignment.url.rstrip('/')}/{assignment.package}/"


def index_options(line: str, name: str, sources: Sources) -> list[str]:
    """pip's options to install this requirement alone. Empty unless its package is assigned."""
    assignment = assignment_of(name, sources)
    if assignment is None or sources.is_closed or " @ " in line:
        return []
    return ["--no-index", "--find-links", assignment.url] if assignment.flat else ["--index-url", assignment.url]


def project_text(dependencies: Sequence[str], assignments: Sequence[Assignment], sources: Sources) -> str:
    """A pyproject.toml: only that can tie a package to one index, and keep that index from every other package."""
    names: dict[tuple[str, bool], str] = {}
    lines = ["[project]", 'name = "the-plan"', 'version = "0"', f"dependencies = {json.dumps(dependencies)}"]
    lines.append("[tool.uv.sources]")
    for assignment in assignments:
        # uv finds an index's login by its name, so that is kept where it can be.
        is_taken = assignment.index in names.values()
        free_name = f"{assignment.index}-{len(names)}" if is_taken else assignment.index
        name = names.setdefault((assignment.url, assignment.flat), free_name)
        lines.append(f'"{assignment.package}" = {{ index = "{name}" }}')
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
