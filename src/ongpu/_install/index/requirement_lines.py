"""The requirements in a package's metadata, old spellings included."""

import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier

from ongpu._model.environment import Distribution


def parsed_requirements(distribution: Distribution) -> Iterator[Requirement]:
    return filter(None, map(lenient_requirement, distribution.requires))


def lenient_requirement(line: str) -> Requirement | None:
    """Read a line as pip did before 24.1. `pytz (>=2011k)` gives `pytz>=2011`; a meaningless bound is left out."""
    try:
        return Requirement(line)
    except InvalidRequirement:
        text, _, marker = line.partition(";")
    head = re.match(r"\s*[A-Za-z0-9][\w.-]*\s*(\[[^\]]*\])?", text)
    if not head:
        return None
    bounds = re.findall(r"(~=|[=!<>]=|[<>])\s*['\"]?v?([\w.*+-]+)", text[head.end() :])
    mended = head[0] + ",".join(filter(None, (_bound(*pair) for pair in bounds)))
    try:
        return Requirement(f"{mended}; {marker}" if marker.strip() else mended)
    except InvalidRequirement:
        return None


def _bound(operator: str, version: str) -> str | None:
    number = re.match(r"[0-9]+(\.[0-9]+)*", version)
    nearest = {"==": "=={}.*", "~=": ">={}", "!=": ""}.get(operator, operator + "{}")
    for text in (operator + version, nearest.format(number[0]) if number else ""):
        try:
            return str(Specifier(text))
        except InvalidSpecifier:
            continue
    return None
